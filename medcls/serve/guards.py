"""What is refused before it is parsed: a body that is too large or too slow."""

from anyio import move_on_after
from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from medcls.serve.limits import Limits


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
