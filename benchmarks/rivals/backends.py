"""sentence-transformers, with each of its backends. It works in a folder of its own.

`export` writes the ONNX int8 model there, and `encode` encodes the posts with it. Given a backend's
name, it takes each line of input for the name of a JSON list of texts, saves their embeddings, and
prints the seconds.
"""

import csv
import json
import os
import sys
import time
from pathlib import Path

import numpy as np
from hub import encoder_folder
from sentence_transformers import SentenceTransformer, export_dynamic_quantized_onnx_model


def load(backend: str) -> SentenceTransformer:
    if backend == "ONNX int8":
        options = {"file_name": "onnx/model_int8.onnx"}
        return SentenceTransformer("exported", backend="onnx", model_kwargs=options)
    if backend == "OpenVINO int8":
        return quantised(load("OpenVINO"))
    return SentenceTransformer(
        encoder_folder(), backend=backend.lower().replace("default", "torch")
    )


def quantised(model: SentenceTransformer) -> SentenceTransformer:
    """As sentence-transformers' own export does, but calibrated on the warm-up texts."""
    import nncf

    network, texts = model[0].auto_model, json.loads(Path("warm-up.json").read_text())
    samples = nncf.Dataset([dict(model.tokenizer([text], return_tensors="np")) for text in texts])
    network.model = nncf.quantize(network.model, samples, model_type=nncf.ModelType.TRANSFORMER)
    network.request = None  # so that it is compiled again
    return model


def decline_telemetry() -> None:
    import openvino_telemetry.utils.opt_in_checker as consent

    consent.OptInChecker().update_result(consent.ConsentCheckResult.DECLINED)


def export() -> None:
    decline_telemetry()
    model = load("ONNX")
    model.save("exported")
    kind = "avx512_vnni" if "avx512_vnni" in Path("/proc/cpuinfo").read_text() else "avx2"
    export_dynamic_quantized_onnx_model(model, kind, "exported", file_suffix="int8")


def answer(backend: str) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # the libraries print as they load
    decline_telemetry()
    if backend == "ONNX int8":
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
                load("ONNX int8").encode([row["text"] for row in csv.DictReader(file)])
        case backend:
            answer(backend)
