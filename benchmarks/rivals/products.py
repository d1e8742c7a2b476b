"""The floor for any int8 encoder: the default model's matrix products, and nothing else.

They run on ONNX Runtime, with weights packed beforehand, one thread a core. Each line of input is
a number of tokens, and the seconds for so many are printed.
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

LAYERS, TOKENS = 12, 256
SHAPES = [(384, 1152), (384, 384), (384, 1536), (1536, 384)]

random = np.random.default_rng(0)
inputs = {
    f"x{width}": random.integers(255, size=(TOKENS, width), dtype="u1") for width, _ in SHAPES
}
weights = [random.integers(-63, 64, shape, "i1") for shape in SHAPES]
graph = helper.make_graph(
    [
        helper.make_node("MatMulInteger", [f"x{len(one)}", f"w{n}"], [f"y{n}"])
        for n, one in enumerate(weights)
    ],
    "layer",
    [helper.make_tensor_value_info(name, TensorProto.UINT8, x.shape) for name, x in inputs.items()],
    [helper.make_tensor_value_info(f"y{n}", TensorProto.INT32, None) for n in range(len(SHAPES))],
    [numpy_helper.from_array(one, f"w{n}") for n, one in enumerate(weights)],
)
model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
layer = onnxruntime.InferenceSession(model.SerializeToString(), options)

with ThreadPoolExecutor(os.cpu_count()) as cores:
    for line in sys.stdin:
        start = time.perf_counter()
        list(cores.map(lambda _: len(layer.run(None, inputs)), range(LAYERS * int(line) // TOKENS)))
        print(time.perf_counter() - start, flush=True)
