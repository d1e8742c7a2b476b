"""The encoder beside sentence-transformers' backends: same texts, taking turns, best of three."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import parser
from printing import print_header, print_row
from sklearn.metrics.pairwise import paired_cosine_distances
from timing.measuring import RIVALS
from tokenizers import Tokenizer

import earlyrisk as er
from earlyrisk.features.encoder.source import locate

Timed = Callable[[str], tuple[float, np.ndarray]]


def workloads(data: Path, model: Path) -> dict[str, list[str]]:
    """Distinct texts that fit the model whole, so that no side gains by skipping or truncating."""
    tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()

    def sample(cohort: str, fewest_tokens: int, count: int) -> list[str]:
        texts = er.read(data / cohort).posts["text"].unique(maintain_order=True).shuffle(0)
        lengths = np.array([len(one) for one in tokenizer.encode_batch(texts.to_list())])
        return texts.filter((lengths >= fewest_tokens) & (lengths <= 128))[:count].to_list()

    return {"chat messages": sample("esconv", 0, 1500), "long posts": sample("cssrs", 80, 300)}


def ours(texts: dict[str, list[str]]) -> Timed:
    encoder = er.Encoder()

    def timed(name: str) -> tuple[float, np.ndarray]:
        start = time.perf_counter()
        embeddings = encoder.encode(texts[name])
        return time.perf_counter() - start, embeddings

    return timed


def rival(python: str, backend: str, work: Path) -> Timed:
    process = subprocess.Popen(
        [Path(python).absolute(), RIVALS / "backends.py", backend],
        cwd=work,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )

    def timed(name: str) -> tuple[float, np.ndarray]:
        print(name, file=process.stdin, flush=True)
        return float(process.stdout.readline()), np.load(work / f"{backend}.npy")

    return timed


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("python", help="a Python with rivals/requirements.txt")
    options = arguments.parse_args()
    model = locate(er.Encoder().name)
    texts = workloads(options.data, model)
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        texts["warm-up"] = texts["chat messages"][:64]
        for name, batch in texts.items():
            (work / f"{name}.json").write_text(json.dumps(batch))
        sides = {"earlyrisk": ours(texts)}
        for backend in ("default", "OpenVINO", "ONNX int8"):
            sides[backend] = rival(options.python, backend, work)
        for timed in sides.values():
            timed("warm-up")

        print_header("Texts", "Encoder", "Texts/s", "earlyrisk's lead", "Mean cosine to fp32")
        for name in ("chat messages", "long posts"):
            rounds = [{side: timed(name) for side, timed in sides.items()} for _ in range(3)]
            best = {side: min(one[side][0] for one in rounds) for side in sides}
            for side, (_, embeddings) in rounds[0].items():
                cosine = 1 - paired_cosine_distances(embeddings, rounds[0]["default"][1]).mean()
                rate, lead = len(texts[name]) / best[side], best[side] / best["earlyrisk"]
                print_row([name, side, round(rate), f"{lead:.2f}x", f"{cosine:.5f}"])


if __name__ == "__main__":
    main()
