"""Time one sentence-transformers backend. encoder.py runs this in the rivals' own environment.

Arguments: the model's folder, the backend, a work folder. Each line of input names a JSON list
of texts in the work folder; the embeddings are saved beside it, and the seconds are printed.
"""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer, export_dynamic_quantized_onnx_model


def load(folder: str, backend: str, work: Path) -> SentenceTransformer:
    if backend == "default":
        return SentenceTransformer(folder)
    if backend == "OpenVINO":
        import openvino_telemetry.utils.opt_in_checker as consent

        consent.OptInChecker().update_result(consent.ConsentCheckResult.DECLINED)
        return SentenceTransformer(folder, backend="openvino")
    exported = SentenceTransformer(folder, backend="onnx")
    exported.save(str(work / "onnx"))
    has_vnni = "avx512_vnni" in Path("/proc/cpuinfo").read_text()
    export_dynamic_quantized_onnx_model(
        exported, "avx512_vnni" if has_vnni else "avx2", str(work / "onnx"), file_suffix="int8"
    )
    options = {"file_name": "onnx/model_int8.onnx"}
    return SentenceTransformer(str(work / "onnx"), backend="onnx", model_kwargs=options)


def main() -> None:
    folder, backend, work = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # the libraries print as they load
    model = load(folder, backend, work)
    for line in sys.stdin:
        texts = json.loads((work / f"{line.strip()}.json").read_text())
        start = time.perf_counter()
        embeddings = model.encode(texts)
        seconds = time.perf_counter() - start
        np.save(work / f"{backend}.npy", embeddings)
        print(seconds, file=replies, flush=True)


if __name__ == "__main__":
    main()
