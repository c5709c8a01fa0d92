"""Filling one of this package's templates into a file."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from medcls.files import atomic

_TEMPLATES = Environment(
    loader=PackageLoader("medcls.report", ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["thousands"] = "{:,}".format
_TEMPLATES.filters["score"] = "{:.3f}".format


def write_page(template: str, path: Path, **values: Any) -> None:
    """Write the page piece by piece, so that an iterator among `values` is never held whole."""
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(_TEMPLATES.get_template(template).generate(values))
