"""A plain FastAPI service: sentence-transformers for each request, and a running mean.

service.py runs it, with the model's folder as its argument. It checks no token, keeps nothing on
disk, and cuts a long post short.
"""

import socket
import sys

import numpy as np
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from sentence_transformers import SentenceTransformer


class Post(BaseModel):
    id: str
    text: str


def main() -> None:
    app, model, sums = FastAPI(), SentenceTransformer(sys.argv[1]), {}
    weights = np.random.default_rng(0).normal(size=len(model.encode("A test.")))

    @app.post("/subjects/{subject}/posts")
    def add(subject: str, post: Post) -> dict[str, object]:
        k, total = sums.get(subject, (0, 0))
        k, total = sums[subject] = k + 1, total + float(model.encode(post.text) @ weights)
        return {"subject": subject, "k": k, "score": total / k, "alert": total > 0}

    @app.post("/in-turn/{subject}/posts")
    async def add_in_turn(subject: str, post: Post) -> dict[str, object]:
        """The same, one request at a time, in place of FastAPI's pool of threads."""
        return add(subject, post)

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    print(f"Serving at http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, access_log=False)).run([listener])


if __name__ == "__main__":
    main()
