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
from earlyrisk.features.encoder.default import locate_base

Timed = Callable[[str], tuple[float, np.ndarray]]


def workloads(data: Path, tokenizer: Tokenizer) -> dict[str, list[str]]:
    """Distinct texts that fit the model whole, so that no side gains by skipping or truncating."""

    def sample(cohort: str, fewest_tokens: int, count: int) -> list[str]:
        texts = er.read(data / cohort).posts["text"].unique(maintain_order=True).shuffle(0)
        lengths = np.array([len(tokens) for tokens in tokenizer.encode_batch(texts.to_list())])
        return texts.filter((lengths >= fewest_tokens) & (lengths <= 128))[:count].to_list()

    return {"chat messages": sample("esconv", 0, 1000), "long posts": sample("cssrs", 80, 200)}


def ours(texts: dict[str, list[str]]) -> Timed:
    encoder = er.Encoder()

    def timed(name: str) -> tuple[float, np.ndarray]:
        start = time.perf_counter()
        embeddings = encoder.encode(texts[name])
        return time.perf_counter() - start, embeddings

    return timed


def asking(python: str, work: Path, script: str, *arguments: str) -> Callable[[object], float]:
    """Start a rival, which answers each line with the seconds that it took."""
    process = subprocess.Popen(
        [Path(python).absolute(), RIVALS / script, *arguments],
        cwd=work,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )

    def ask(line: object) -> float:
        print(line, file=process.stdin, flush=True)
        return float(process.stdout.readline())

    return ask


def rival(python: str, backend: str, work: Path) -> Timed:
    ask = asking(python, work, "backends.py", backend)
    return lambda name: (ask(name), np.load(work / f"{backend}.npy"))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("python", help="a Python with rivals/requirements.txt")
    options = arguments.parse_args()
    tokenizer = Tokenizer.from_file(str(locate_base(None) / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    texts = workloads(options.data, tokenizer)
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        texts["warm-up"] = texts["chat messages"][:64]
        for name, batch in texts.items():
            (work / f"{name}.json").write_text(json.dumps(batch))
        sides = {"earlyrisk": ours(texts)}
        for backend in ("default", "OpenVINO", "OpenVINO int8", "ONNX int8"):
            sides[backend] = rival(options.python, backend, work)
        for timed in sides.values():
            timed("warm-up")

        print_header("Texts", "Encoder", "Texts/s", "earlyrisk's lead", "Mean cosine to fp32")
        for name in ("chat messages", "long posts"):
            rounds = [{side: timed(name) for side, timed in sides.items()} for _ in range(3)]
            best = {side: min(timings[side][0] for timings in rounds) for side in sides}
            for side, (_, embeddings) in rounds[0].items():
                exact = rounds[0]["default"][1]
                cosine = f"{1 - paired_cosine_distances(embeddings, exact).mean():.5f}"
                rate, lead = len(texts[name]) / best[side], best[side] / best["earlyrisk"]
                print_row([name, side, round(rate), f"{lead:.2f}x", cosine])


if __name__ == "__main__":
    main()
