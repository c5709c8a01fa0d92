"""Classify medical text from few labels by prompt-tuning, on PaddlePaddle."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

from medcls.collector import no_collections
from medcls.errors import MedclsError, naming_what_to_install

if TYPE_CHECKING:
    from medcls.classifier import Classifier, load
    from medcls.models.ernie_health import ErnieHealth
    from medcls.runs.running import run

__all__ = ["Classifier", "ErnieHealth", "MedclsError", "load", "run"]

# Imported on first use: `import medcls` loads no framework and changes no setting.
_HOMES = {
    "Classifier": "classifier",
    "load": "classifier",
    "ErnieHealth": "models.ernie_health",
    "run": "runs.running",
}

logging.getLogger(__name__).addHandler(logging.NullHandler())


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'medcls' has no attribute {name!r}")
    with no_collections(), naming_what_to_install():
        found = globals()[name] = getattr(import_module(f"medcls.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return __all__
