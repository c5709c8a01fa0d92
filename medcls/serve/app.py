"""The routes."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any, Literal

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exception_handlers import http_exception_handler
from pydantic import BaseModel, Field
from pydantic_core import to_json
from starlette.types import ASGIApp, Receive, Scope, Send

from medcls.data import as_record
from medcls.serve import schema
from medcls.serve.batching import Batcher, ModelFailed, QueueFull
from medcls.serve.guards import read_json_body
from medcls.serve.limits import Limits
from medcls.serve.page import add_page


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    labels: list[str]
    abstracts: bool = Field(description="Whether the model labels sentences of abstracts, or whole texts.")
    several_labels: bool = Field(description="Whether a text can get any number of labels.")
    columns: list[str] = Field(description="The text columns, if the model reads several.")
    waiting: int = Field(description="Requests in the queue.")
    trimmed: int = Field(description="Texts that were cut to the model's length since the start.")
    limits: Limits


def create_app(batcher: Batcher, name: str, limits: Limits) -> ASGIApp:
    manifest = batcher.model.manifest

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        labelling = asyncio.create_task(batcher.run())
        yield  # uvicorn comes back here only when every request has been answered
        labelling.cancel()

    app = FastAPI(
        title="medcls",
        version=version("medcls"),
        lifespan=lifespan,
        docs_url=None,  # both of these pages fetch their scripts from a CDN
        redoc_url=None,
        telemetry={"tracing": False, "logs": False},  # they would export URLs and error messages
    )

    @app.post("/predict", **_described(limits))
    async def predict(request: Request) -> Response:
        """Label each text, in order."""
        question = schema.parse(await read_json_body(request, limits))
        documents = schema.documents_of(question, manifest, limits)
        try:
            answers = await batcher.answers(documents)
            predictions = list(
                schema.predictions_of(manifest.target, documents, answers, question.probabilities)
            )
            if question.explain:
                predictions = await batcher.explained(predictions)
        except QueueFull:
            raise HTTPException(503, "The queue is full. Try again shortly.", {"Retry-After": "1"}) from None
        except ModelFailed:
            raise HTTPException(500, "The model failed on this request. See the server's log.") from None
        records = list(map(as_record, predictions))
        return Response(to_json({"predictions": records}), media_type="application/json")

    @app.get("/health")
    async def health() -> Health:
        """Answers once the model is loaded, however busy it is."""
        return Health(
            labels=manifest.labels,
            abstracts=manifest.abstracts,
            several_labels=manifest.several_labels,
            columns=manifest.text_columns,
            waiting=batcher.queued,
            trimmed=batcher.trimmed,
            limits=limits,
        )

    add_page(app, name, manifest, limits)
    return _with_shortcut(app, predict)


def _with_shortcut(app: FastAPI, predict: Callable[[Request], Awaitable[Response]]) -> ASGIApp:
    """Take /predict straight to its function: FastAPI's layers would double the cost of a request."""

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        if (scope.get("method"), scope.get("path")) != ("POST", "/predict"):
            return await app(scope, receive, send)
        request = Request(scope, receive)
        try:
            response = await predict(request)
        except HTTPException as refusal:
            response = await http_exception_handler(request, refusal)
        return await response(scope, receive, send)

    return dispatch


def _described(limits: Limits) -> dict[str, Any]:
    """OpenAPI for /predict, which reads its own body: FastAPI would take any size, and quote it in errors."""
    refusals = {
        408: f"The body took over {limits.body_seconds:g} s to arrive.",
        413: f"Over {limits.body_bytes:,} bytes, {limits.texts:,} texts, {limits.sentences:,} sentences or "
        f"{limits.explained:,} texts to explain.",
        415: "The content type is not application/json.",
        422: "The body is not a valid request.",
        500: "The model failed on this request.",
        503: f"{limits.queue:,} requests are waiting already.",
    }
    content = {"application/json": {"schema": schema.Question.model_json_schema()}}
    return {
        "response_model": schema.Answer,
        "responses": {code: {"model": schema.Refusal, "description": why} for code, why in refusals.items()},
        "openapi_extra": {"requestBody": {"required": True, "content": content}},
    }
