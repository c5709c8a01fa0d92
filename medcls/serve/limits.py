"""How much the server takes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    body_bytes: int = 2**20
    body_seconds: float = 20  # or a client that stalls halfway would hold up shutdown for ever
    texts: int = 256  # in one request
    sentences: int = 4096  # in one request, once its abstracts are split
    explained: int = 8  # texts in one request that asks for explanations
    queue: int = 256  # requests that wait for the model
