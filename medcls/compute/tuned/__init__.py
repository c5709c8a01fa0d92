"""Fused kernels for CPUs: a library for the products, in fp32 or bf16, and Numba for what lies between."""
