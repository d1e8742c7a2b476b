"""The encoder beside sentence-transformers' backends: same texts, taking turns, best of three."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from common import parser
from printing import print_header, print_row
from sklearn.metrics.pairwise import paired_cosine_distances
from timing.measuring import RIVALS
from tokenizers import Tokenizer

import earlyrisk as er
from earlyrisk.features.encoder.default import BASE_ENCODER, locate_base

COHORTS = {"English": "esconv", "Spanish": "composed-depression-es", "Chinese": "mmpsy"}
Timed = Callable[[str], tuple[float, np.ndarray]]


def workloads(data: Path, tokenizer: Tokenizer) -> dict[str, list[str]]:
    """Distinct texts that fit the model whole, so that no side gains by skipping or truncating."""

    def sample(texts: pl.Series, tokens: range, count: int) -> list[str]:
        texts = texts.unique(maintain_order=True).shuffle(0)
        fits = [len(encoding) in tokens for encoding in tokenizer.encode_batch(texts.to_list())]
        return texts.filter(fits)[:count].to_list()

    found = {}
    for language, cohort in COHORTS.items():
        texts = er.read(data / cohort).posts["text"]
        joined = pl.Series([" ".join(texts[row : row + 4]) for row in range(0, len(texts), 4)])
        found[f"{language}, short"] = sample(texts, range(41), 1000)
        found[f"{language}, long"] = sample(joined, range(80, 129), 150)
    return found


def ours(texts: dict[str, list[str]], encoder: er.Encoder) -> Timed:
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
        for name, batch in texts.items():
            (work / f"{name}.json").write_text(json.dumps(batch))
        sides = {"earlyrisk": ours(texts, er.Encoder())}
        sides["Its base"] = ours(texts, er.Encoder(BASE_ENCODER))
        for backend in ("OpenVINO int8", "default"):
            sides[backend] = rival(options.python, backend, work)

        rivals = list(sides)[1:]
        print_header("Texts", "Texts/s", *(f"Lead over {side}" for side in rivals), "Cosine")
        for name, batch in texts.items():
            rounds = [{side: timed(name) for side, timed in sides.items()} for _ in range(3)]
            best = {side: min(timings[side][0] for timings in rounds) for side in sides}
            leads = (f"{best[side] / best['earlyrisk']:.1f}" for side in rivals)
            distances = paired_cosine_distances(rounds[0]["earlyrisk"][1], rounds[0]["default"][1])
            rate = round(len(batch) / best["earlyrisk"])
            print_row([name, rate, *leads, float(1 - distances.mean())])


if __name__ == "__main__":
    main()
