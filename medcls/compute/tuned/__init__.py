"""Fused kernels for x86 processors with bf16: oneDNN for the products, Numba for what lies between."""
