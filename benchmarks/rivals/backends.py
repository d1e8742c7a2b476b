"""sentence-transformers, with each of its backends. It works in a folder of its own.

`export` writes the OpenVINO int8 model there, and `encode` encodes the posts with it. Given a
backend's name, it takes each line of input for the name of a JSON list of texts, saves their
embeddings, and prints the seconds.
"""

import csv
import json
import os
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from hub import encoder_folder
from sentence_transformers import SentenceTransformer

#: The texts on which the rounding to int8 is calibrated.
CALIBRATION = Path(__file__).parents[1] / "sentences/en.tsv"


def load(backend: str) -> SentenceTransformer:
    if backend == "OpenVINO int8":
        return SentenceTransformer("exported", backend="openvino")
    return SentenceTransformer(
        encoder_folder(), backend=backend.lower().replace("default", "torch")
    )


def decline_telemetry() -> None:
    import openvino_telemetry.utils.opt_in_checker as consent

    consent.OptInChecker().update_result(consent.ConsentCheckResult.DECLINED)


def export() -> None:
    """Round to int8 as sentence-transformers' own export does, which would download its texts."""
    import nncf

    decline_telemetry()
    model = load("OpenVINO")
    texts = [line.split("\t")[-1] for line in CALIBRATION.read_text().splitlines()[1::8]]
    tokenise = partial(model.tokenizer, return_tensors="np", return_token_type_ids=True)
    samples = nncf.Dataset([dict(tokenise([text])) for text in texts])
    network = model[0].auto_model
    network.model = nncf.quantize(network.model, samples, model_type=nncf.ModelType.TRANSFORMER)
    model.save("exported")


def answer(backend: str) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # the libraries print as they load
    decline_telemetry()
    if backend == "OpenVINO int8":
        export()
    model = load(backend)
    for line in sys.stdin:
        texts = json.loads(Path(f"{line.strip()}.json").read_text())
        start = time.perf_counter()
        embeddings = model.encode(texts)
        seconds = time.perf_counter() - start
        np.save(backend, embeddings)
        print(seconds, file=replies, flush=True)


if __name__ == "__main__":
    match sys.argv[1]:
        case "export":
            export()
        case "encode":
            with Path("data/posts.csv").open() as file:
                load("OpenVINO int8").encode([row["text"] for row in csv.DictReader(file)])
        case backend:
            answer(backend)
