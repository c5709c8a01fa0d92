"""What is refused before it is parsed: a foreign host name, and a body that is too large or too slow."""

import re
from collections.abc import Collection

from anyio import move_on_after
from fastapi import HTTPException, Request
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from medcls.serve.limits import Limits

_PORT = re.compile(rb":\d*$")


class OnlyHosts:
    """Any web page can point a name of its own at loopback; its requests then carry that name."""

    def __init__(self, app: ASGIApp, names: Collection[str]) -> None:
        self.app, self.names = app, {name.lower().encode() for name in names}
        detail = f"This server answers only to the host names {', '.join(sorted(names))}."
        self.refusal = JSONResponse({"detail": detail}, 400)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        foreign = scope["type"] == "http" and self._host(scope) not in self.names
        await (self.refusal if foreign else self.app)(scope, receive, send)

    @staticmethod
    def _host(scope: Scope) -> bytes:
        return _PORT.sub(b"", dict(scope["headers"]).get(b"host", b"")).lower()


async def read_json_body(request: Request, limits: Limits) -> bytes:
    # A browser asks before it sends this type to another site, so other sites cannot set the model to work.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "Send the header Content-Type: application/json.")
    _check_size(int(request.headers.get("content-length", 0)), limits)
    body = bytearray()
    with move_on_after(limits.body_seconds):
        try:
            async for chunk in request.stream():
                body += chunk
                _check_size(len(body), limits)  # a chunked body states no length
        except ClientDisconnect:
            raise HTTPException(400, "The connection closed before the body ended.") from None
        return bytes(body)
    raise HTTPException(408, f"The body took over {limits.body_seconds:g} s.", {"Connection": "close"})


def _check_size(size: int, limits: Limits) -> None:
    if size > limits.body_bytes:
        raise HTTPException(413, f"A body is at most {limits.body_bytes:,} bytes. Send less text at a time.")
