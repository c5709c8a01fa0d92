"""The page to try a model on, in the style and the colours of the reports."""

from importlib.resources import files

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, StrictUndefined

from medcls.inference import Manifest
from medcls.report.prediction_page import REMARKS, Palette

POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def add_page(app: FastAPI, name: str, manifest: Manifest) -> None:
    palette = Palette()
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(
        _read("serve", "page.html")
    )
    html = template.render(
        name=name,
        abstracts=manifest.abstracts,
        columns=manifest.text_columns,
        remarks=REMARKS,
        colours={label: palette[label] for label in manifest.labels},
        report_style=_read("report", "page.css"),
    )
    code = _read("serve", "page.js")

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return HTMLResponse(html, headers={"Content-Security-Policy": POLICY})

    @app.get("/page.js", include_in_schema=False)
    async def script() -> Response:
        return Response(code, media_type="text/javascript")


def _read(package: str, name: str) -> str:
    return files(f"medcls.{package}").joinpath(name).read_text(encoding="utf-8")
