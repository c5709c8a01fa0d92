"""python tools/measure_serving.py MODEL FILE: a model's rate in bulk, then behind `medcls serve`.

Both label the texts of FILE over and over. Each client keeps its connection, and asks again once answered.
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from medcls.data import read
from medcls.data.memory import to_documents
from medcls.data.records import join_text
from medcls.data.writing import as_record

HEAD = (
    b"POST /predict HTTP/1.1\r\nHost: localhost\r\n"
    b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n"
)
LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)
WARM_SECONDS = 1


def bulk_rate(folder: Path, file: Path, limit: int, seconds: float) -> tuple[float, list[str]]:
    """Texts a second from strings to JSON, in whole passes, and those texts."""
    from medcls.families.saved import load_model

    model = load_model(folder)
    abstracts = model.manifest.abstracts
    texts = [join_text(document.segments) for document in islice(read(file, abstracts=abstracts), limit)]

    def label(texts: list[str]) -> int:
        return len([json.dumps(as_record(p)) for p in model.predict(to_documents(texts, abstracts))])

    label(texts[:64])
    count, start = 0, time.perf_counter()
    while time.perf_counter() - start < seconds:
        count += label(texts)
    return count / (time.perf_counter() - start), texts


@contextmanager
def server_port(folder: Path) -> Iterator[int]:
    command = [sys.executable, "-m", "medcls", "serve", str(folder), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, ThreadPoolExecutor() as pool:
        assert server.stderr is not None
        try:
            for line in server.stderr:
                sys.stderr.write(line)
                if ready := re.search(r"http://127\.0\.0\.1:(\d+)", line):
                    pool.submit(sys.stderr.writelines, server.stderr)  # a full pipe would stop the server
                    yield int(ready[1])
                    return
            sys.exit("The server did not start.")
        finally:
            server.terminate()


def requests_of(texts: list[str], size: int) -> list[bytes]:
    endless = cycle(texts)
    bodies = (json.dumps({"texts": list(islice(endless, size))}).encode() for _ in range(0, len(texts), size))
    return [HEAD % len(body) + body for body in bodies]


async def load(
    port: int, requests: list[bytes], clients: int, seconds: float
) -> tuple[list[float], int, float]:
    """Each good answer's latency, the number of errors, and the seconds until the last answer."""
    latencies: list[float] = []
    errors, endless, start = 0, cycle(requests), time.perf_counter()

    async def client() -> None:
        nonlocal errors
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (sent := time.perf_counter()) < start + seconds:
            writer.write(next(endless))
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(LENGTH.findall(head)[0]))
            if head.startswith(b"HTTP/1.1 200"):
                latencies.append(time.perf_counter() - sent)
            else:
                errors += 1
        writer.close()

    ends = await asyncio.gather(*(client() for _ in range(clients)), return_exceptions=True)
    return latencies, errors + sum(end is not None for end in ends), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("--seconds", type=float, default=60, help="of load; bulk gets a quarter as many")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--texts", type=int, default=1, help="in each request")
    parser.add_argument("--records", type=int, default=4096, help="how many of FILE's to use")
    options = parser.parse_args()

    # In a process that ends, so that none of the model's threads is left to compete with the server.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        job = pool.submit(bulk_rate, options.model, options.file, options.records, options.seconds / 4)
        bulk, texts = job.result()
    requests = requests_of(texts, options.texts)
    with server_port(options.model) as port:
        asyncio.run(load(port, requests, options.clients, WARM_SECONDS))
        latencies, errors, seconds = asyncio.run(load(port, requests, options.clients, options.seconds))
    served = len(latencies) * options.texts / seconds
    p50, p99 = 1000 * np.percentile(latencies or [np.nan], [50, 99])
    print(f"bulk    {bulk:,.1f} texts a second")
    print(f"served  {served:,.1f} texts a second, {served / bulk:.0%} of bulk")
    print(f"        {options.clients} clients, {options.texts} to a request, {seconds:.1f} s")
    print(f"errors  {errors:,} of {len(latencies) + errors:,} requests")
    print(f"p50     {p50:.1f} ms\np99     {p99:.1f} ms")


if __name__ == "__main__":
    main()
