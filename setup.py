"""The parts of packaging that pyproject.toml cannot state."""

import sysconfig
from pathlib import Path

from setuptools import find_packages, setup

REQUIREMENTS = [
    "paddlenlp==3.0.0b4",
    # PaddleNLP and Paddle import only with these four, and declare none of them so.
    "aistudio-sdk==0.2.6",
    "pip",
    "pyarrow<22",
    "setuptools",
    "anyio>=4",
    "bibtexparser>=2,<3",
    "fastapi>=0.143",  # takes telemetry=, and exports none unless asked
    "filelock>=3.12",
    "httptools>=0.6",
    "huggingface_hub>=0.30,<1",
    "jinja2>=3.1",
    "joblib>=1.3",
    "lxml>=5.4",  # reports a full disk as one
    "matplotlib>=3.8",
    "ml_dtypes>=0.4",
    "numba>=0.60",
    "numpy>=1.26",
    "onnx>=1.17",
    "onnxruntime>=1.20",
    "openpyxl>=3.1,<3.2",  # its sheet parser and writer are extended
    "py7zr>=0.22",
    "pydantic>=2.9",
    "pylatexenc>=2.10",
    "pyyaml>=6",
    "rapidfuzz>=3.9",
    "requests>=2.31",
    "rich>=13",
    "safetensors>=0.6",
    "scikit-learn>=1.6",
    "scipy>=1.11",
    "starlette>=1.9",  # its TrustedHostMiddleware reads [::1] and capitals
    "threadpoolctl>=3",
    "tokenizers>=0.21,<0.22",  # as PaddleNLP asks; 1.0 has no encode_batch_fast
    "typer>=0.24",
    "uvicorn>=0.30",
    "uvloop>=0.19; sys_platform != 'win32'",
]

# Both builds of Paddle unpack into one folder, so asking for the CPU build would overwrite the GPU one.
# Only pip, building from source, runs this in the user's environment. After uv or a wheel, the GPU build must
# be installed again. It cannot be an extra: it comes from Paddle's own index, and an extra removes nothing.
if not any(Path(sysconfig.get_path("platlib")).glob("paddlepaddle_gpu-*.dist-info")):
    REQUIREMENTS.append("paddlepaddle>=3.2.2,<3.4")

setup(
    install_requires=REQUIREMENTS,
    packages=[*find_packages(include=["medcls", "medcls.*"]), "medcls.recipes"],
    package_dir={"medcls.recipes": "recipes"},
    package_data={"": ["*.yaml", "studies/*.yaml", "*.html", "*.css", "*.js", "*.csv", "*.txt", "py.typed"]},
)
