"""Which build of Paddle a card needs, and what to say when another is installed."""

import logging
from collections.abc import Sequence
from importlib.metadata import distributions

from medcls.errors import MedclsError

logger = logging.getLogger(__name__)

PACKAGES = "paddlepaddle", "paddlepaddle-gpu"
USUAL_CUDA = "cu126"  # has kernels for cards from Pascal to Hopper, the V100 among them


def install_gpu_build(cuda: str = USUAL_CUDA) -> str:
    return (
        f"run `make setup-gpu CUDA={cuda}`, or `pip uninstall -y {' '.join(PACKAGES)} && pip install "
        f"paddlepaddle-gpu==3.3.1 -i https://www.paddlepaddle.org.cn/packages/stable/{cuda}/`"
    )


def warn_of_two_builds() -> None:
    if all(any(distributions(name=package)) for package in PACKAGES):
        logger.warning(
            "Both builds of Paddle are installed, and the later one has overwritten the other's files. "
            "To keep the GPU build alone, %s.",
            install_gpu_build(),
        )


def check_card(capability: tuple[int, int], architectures: Sequence[int]) -> None:
    """A build without kernels for the card would otherwise fail in its first operation, and obscurely.

    Kernels run on cards of their own major version, from their minor version up.
    """
    major, minor = capability
    if not architectures or any(each // 10 == major and each % 10 <= minor for each in architectures):
        return
    cuda = "cu129" if major >= 10 else USUAL_CUDA if capability >= (6, 1) else "cu118"
    raise MedclsError(
        f"This build of Paddle has no kernels for the card, whose compute capability is {major}.{minor}. "
        f"For a build that suits it, {install_gpu_build(cuda)}. To do without the card, set device=cpu."
    )
