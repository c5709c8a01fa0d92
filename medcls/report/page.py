"""Filling one of this package's templates into a file."""

import base64
import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from medcls.files import atomic, writing
from medcls.report.marking import stretches

_TEMPLATES = Environment(
    loader=PackageLoader("medcls.report", ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["thousands"] = "{:,}".format
_TEMPLATES.filters["score"] = "{:.3f}".format
_TEMPLATES.filters["sha256"] = lambda text: base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
_TEMPLATES.globals.update(stretches=stretches, script="")  # a page's policy lets only its `script` run


def write_page(template: str, path: Path, **values: Any) -> None:
    """Write the page piece by piece, so that an iterator among `values` is never held whole."""
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(_TEMPLATES.get_template(template).generate(values))


@contextmanager
def filled_ahead(template: str, path: Path, **values: Any) -> Iterator[Iterable[str]]:
    """The lines of a part of the page at `path`. They wait beside it, as the temporary folder may be RAM."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryFile("w+", encoding="utf-8", dir=path.parent) as file:
            file.writelines(_TEMPLATES.get_template(template).generate(values))
            file.seek(0)
            yield file
