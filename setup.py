"""The parts of packaging that pyproject.toml cannot state."""

import sysconfig
from pathlib import Path

from setuptools import find_packages, setup

TO_PREDICT = (Path(__file__).parent / "medcls/requirements.txt").read_text("utf-8").splitlines()
REQUIREMENTS = [
    *filter(None, (line.partition("#")[0].strip() for line in TO_PREDICT)),
    "huggingface_hub>=0.30,<1",
    "matplotlib>=3.8",
    "scikit-learn>=1.6",
    "scipy>=1.11",
    "threadpoolctl>=3",
]
# PaddleNLP holds NumPy at 1.26, whose last Python is 3.12, and Paddle has no build past 3.13. A newer Python
# gets all that needs no neural network, and errors.py says how to get the rest.
FOR_PADDLE = [
    "paddlenlp==3.0.0b4",
    # PaddleNLP and Paddle import only with these four, and declare none of them so.
    "aistudio-sdk==0.2.6",
    "pip",
    "pyarrow<22",
    "setuptools",
    "numba>=0.60",
    "py7zr>=0.22",
]

# Both builds of Paddle unpack into one folder, so asking for the CPU build would overwrite the GPU one.
# Only pip, building from source, runs this in the user's environment. After uv or a wheel, the GPU build must
# be installed again. It cannot be an extra: it comes from Paddle's own index, and an extra removes nothing.
if not any(Path(sysconfig.get_path("platlib")).glob("paddlepaddle_gpu-*.dist-info")):
    FOR_PADDLE.append("paddlepaddle>=3.2.2,<3.4")

setup(
    install_requires=[*REQUIREMENTS, *(f"{name}; python_version < '3.13'" for name in FOR_PADDLE)],
    packages=[*find_packages(include=["medcls", "medcls.*"]), "medcls.recipes"],
    package_dir={"medcls.recipes": "recipes"},
    package_data={
        "medcls": ["roles/*"],
        "": ["*.yaml", "studies/*.yaml", "*.html", "*.css", "*.js", "*.csv", "*.txt", "py.typed"],
    },
)
