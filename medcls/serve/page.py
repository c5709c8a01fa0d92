"""The page to try a model on, in the style and the colours of the reports."""

from importlib.resources import files

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, StrictUndefined

from medcls.inference import Manifest
from medcls.report.legend import Palette, reading_order
from medcls.report.prediction_page import REMARKS
from medcls.serve.limits import Limits

POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# By status. The API's own refusals speak of bodies and requests, to a programmer.
REFUSALS = {
    408: "The text took too long to reach the server. Check your connection, then press Label again.",
    413: "This is too much text to label at once. Paste a shorter piece, or save it as a file for "
    "medcls predict.",
    422: "The server could not read this text. Reload the page, then paste it again.",
    500: "The model failed on this text. Try another, and tell whoever runs this server if it happens again.",
    503: "The server is busy with other texts. Wait a moment, then press Label again.",
}


def add_page(app: FastAPI, name: str, manifest: Manifest, limits: Limits) -> None:
    palette = Palette()
    labels = reading_order(manifest.labels, {}) if manifest.abstracts else manifest.labels
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(
        _read("serve", "page.html")
    )
    html = template.render(
        name=name,
        abstracts=manifest.abstracts,
        columns=manifest.text_columns,
        settings={"remarks": REMARKS, "refusals": REFUSALS, "bodyBytes": limits.body_bytes},
        colours={label: palette[label] for label in labels},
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
