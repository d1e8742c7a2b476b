"""The other end of the jobs that speak HTTP, on loopback."""

import asyncio
import csv
import json
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from timing.measuring import ENVIRONMENT, TOKEN, Follow

CLIENTS = 32
TASK = "mentalriskes-2023-2a"
_ids = count()


async def send(port: int, path: str, texts: Iterator[str]) -> list[float]:
    """Send one post after another, and return the seconds that each took.

    The client is a bare socket, as it shares the server's cores.
    """
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    seconds = []
    for text in texts:
        body = json.dumps({"id": str(next(_ids)), "text": text})
        request = (
            f"POST {path}/posts HTTP/1.1\r\nHost: localhost\r\n"
            f"Authorization: Bearer {TOKEN}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}"
        )
        start = time.perf_counter()
        writer.write(request.encode())
        if not (await reader.readuntil(b"}")).startswith(b"HTTP/1.1 200"):
            raise RuntimeError("A post was refused.")
        seconds.append(time.perf_counter() - start)
    writer.close()
    return seconds


async def send_together(port: int, path: str, texts: list[str]) -> None:
    """`path` has a place for the client's number."""
    shared = iter(texts)
    await asyncio.gather(*(send(port, path.format(client), shared) for client in range(CLIENTS)))


def port_of(server: subprocess.Popen[str]) -> int:
    return int(server.stdout.readline().rpartition(":")[2])


@contextmanager
def posting(folder: Path) -> Iterator[tuple[dict[str, str], Follow]]:
    """Send a service every post as soon as it listens, and then stop it."""
    with (folder / "data" / "posts.csv").open() as file:
        texts = [row["text"] for row in csv.DictReader(file)]

    def follow(server: subprocess.Popen[str]) -> None:
        asyncio.run(send_together(port_of(server), "/subjects/{}", texts))
        server.send_signal(signal.SIGINT)

    yield {}, follow


@contextmanager
def rehearsing(folder: Path) -> Iterator[tuple[dict[str, str], Follow]]:
    """Serve the posts as a campaign's rounds, at `URL`."""
    words = ["-m", "earlyrisk", "campaign", "rehearse", "data", "--task", TASK, "--port", "0"]
    with subprocess.Popen(
        [sys.executable, *words],
        cwd=folder,
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as server:
        try:
            url = next(word for line in server.stdout for word in line.split() if "http" in word)
            yield {"URL": url.rstrip(".,")}, lambda client: client.stdout.read()
        finally:
            server.kill()
