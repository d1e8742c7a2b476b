"""A plain FastAPI service: sentence-transformers for each request, and a running mean.

It checks no token, keeps nothing on disk, and cuts a long post short.
"""

import socket
from contextlib import suppress

import numpy as np
import uvicorn
from backends import load
from fastapi import FastAPI
from pydantic import BaseModel


class Post(BaseModel):
    id: str
    text: str


def main() -> None:
    app, model, sums = FastAPI(), load("default"), {}
    weights = np.random.default_rng(0).normal(size=len(model.encode("A test.")))

    @app.post("/in-threads/{subject}/posts")
    def add(subject: str, post: Post) -> dict[str, object]:
        k, total = sums.get(subject, (0, 0))
        k, total = sums[subject] = k + 1, total + float(model.encode(post.text) @ weights)
        return {"subject": subject, "k": k, "score": total / k, "alert": total > 0}

    @app.post("/subjects/{subject}/posts")
    async def add_in_turn(subject: str, post: Post) -> dict[str, object]:
        """The same, one request at a time, in place of FastAPI's pool of threads."""
        return add(subject, post)

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    print(f"Serving at http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(uvicorn.Config(app, access_log=False)).run([listener])


if __name__ == "__main__":
    main()
