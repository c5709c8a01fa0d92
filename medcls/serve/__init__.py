"""A model behind HTTP: `POST /predict`, a health route, and one page to try it on."""

from medcls.serve.limits import Limits
from medcls.serve.server import serve

__all__ = ["Limits", "serve"]
