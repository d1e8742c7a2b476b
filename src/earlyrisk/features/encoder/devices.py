"""Load a converted network with CTranslate2, on a GPU or on every core of the CPU."""

import ctypes
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, files
from pathlib import Path
from typing import Any

import ctranslate2
import joblib
import numpy as np

log = logging.getLogger(__name__)

#: The environment variable that chooses CTranslate2's instruction set.
_ISA_VARIABLE = "CT2_FORCE_CPU_ISA"
#: The libraries of cuBLAS 12 on Linux and on Windows. The second of each pair needs the first.
_CUBLAS = ("libcublasLt.so.12", "libcublas.so.12", "cublasLt64_12.dll", "cublas64_12.dll")


def load_network(folder: Path, *, try_gpu: bool = True) -> Any:
    """Return the network on the GPU if that works, or else with a worker for each core.

    Call this on a thread of the encoder's own. CTranslate2 sets the OpenMP thread count of the
    thread that loads it, and torch would then use that count too.
    """
    with _requesting_avx512():
        if try_gpu and ctranslate2.get_cuda_device_count():
            try:
                _load_cublas()
                return _started(folder, device="cuda", compute_type="auto")
            except (OSError, RuntimeError, ValueError) as error:
                log.warning(
                    "Encoding on the CPU, as the GPU cannot be used (%s). It needs cuBLAS 12, from "
                    "the extra 'gpu'. In the earlyrisk checkout, run: pip install \".[gpu]\"",
                    error,
                )
        return _started(folder, inter_threads=joblib.cpu_count(), intra_threads=1)


def _started(folder: Path, **options: Any) -> Any:
    """Load a network and run it. Only then does it choose its instructions, or open cuBLAS."""
    network = ctranslate2.Encoder(str(folder), **options)
    network.forward_batch([[0]])
    return network


def _load_cublas() -> None:
    """Load the cuBLAS of the extra `gpu`, if that is installed.

    CTranslate2 asks the system for it by its bare name. The system does not look among Python's
    packages, but it does answer with a library of that name that is already loaded.
    """
    with suppress(PackageNotFoundError):
        installed = {file.name: file for file in files("nvidia-cublas-cu12") or ()}
        for name in filter(installed.__contains__, _CUBLAS):
            ctypes.CDLL(str(installed[name].locate()))


@contextmanager
def _requesting_avx512() -> Iterator[None]:
    """Have CTranslate2 use AVX-512 from Ice Lake and Zen 4 on, unless the user has chosen.

    It takes this request only from an environment variable. The variable is removed once the model
    has loaded, as a job that inherited it would crash on a processor without AVX-512.
    """
    extensions = np.show_config("dicts").get("SIMD Extensions", {}).get("found", [])
    if _ISA_VARIABLE in os.environ or "AVX512_ICL" not in extensions:
        yield
        return
    os.environ[_ISA_VARIABLE] = "AVX512"
    try:
        yield
    finally:
        os.environ.pop(_ISA_VARIABLE, None)
