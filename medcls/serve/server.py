"""Listening, and stopping."""

import errno
import gc
import logging
import signal
import socket
from collections.abc import Callable
from ipaddress import ip_address

import uvicorn
from starlette.middleware.trustedhost import TrustedHostMiddleware

from medcls.errors import MedclsError
from medcls.inference import Model
from medcls.serve.app import create_app
from medcls.serve.batching import Batcher
from medcls.serve.limits import Limits

logger = logging.getLogger(__name__)


def serve(load: Callable[[], Model], name: str, host: str, port: int, limits: Limits) -> None:
    """Serve until SIGINT or SIGTERM, then answer what was accepted and return. Call on the main thread."""
    with listen(host, port) as listener:  # first, so that a port in use does not wait for the model
        server = create_server(load, name, listener, limits)
        gc.freeze()  # or each full collection walks all that was imported, while every request waits
        # uvicorn repeats the signal once it has stopped, which would otherwise end the process as a failure.
        before = {stop: signal.signal(stop, server.handle_exit) for stop in (signal.SIGINT, signal.SIGTERM)}
        logger.info("Serving %s at http://%s:%d (Ctrl+C stops it).", name, *_address(listener))
        try:
            server.run([listener])
        finally:
            for stop, handler in before.items():
                signal.signal(stop, handler)
    logger.info("Stopped.")


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise MedclsError(f"Port {port} is in use. Stop what uses it, or give another --port.") from None
        raise MedclsError(f"Cannot listen: {error.strerror}. Check --host and --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer's body waits 40 ms
    return listener


def create_server(
    load: Callable[[], Model], name: str, listener: socket.socket, limits: Limits
) -> uvicorn.Server:
    app = create_app(Batcher(load, limits.queue), name, limits)
    if ip_address(listener.getsockname()[0]).is_loopback:
        # Any web page can point a name of its own at loopback; its requests then carry that name.
        app = TrustedHostMiddleware(app, ["localhost", "127.0.0.1", "[::1]", _address(listener)[0]])
    else:
        logger.warning("Other machines can reach this server, which has no passwords and no encryption.")
    # No access log: a careless client would put its text in the URL.
    config = uvicorn.Config(app, log_config=None, access_log=False, proxy_headers=False, ws="none")
    return uvicorn.Server(config)


def _address(listener: socket.socket) -> tuple[str, int]:
    """As a URL spells it."""
    host, port = listener.getsockname()[:2]
    return f"[{host}]" if ":" in host else host, port
