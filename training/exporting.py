"""Write the trained networks in the form in which the package reads them."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from earlyrisk._utils.arrays import Arrays
from earlyrisk.features.encoder.weights import round_to_int8
from training.network import WIDTH, Bert, Head


def write_layers(network: Bert, path: Path) -> None:
    """Write the layers under BERT's names. Each row of a matrix is in int8, with its scale."""
    arrays = {}
    for name, parts in network.names_in_checkpoint(range(len(network.layers))).items():
        whole = network.get_parameter(name).detach().float().cpu().numpy()
        for part, weights in zip(parts, np.split(whole, len(parts)), strict=True):
            if name.startswith("layers.") and weights.ndim == 2:
                arrays[part], arrays[f"{part}_scale"] = round_to_int8(weights)
            else:
                arrays[part] = weights
    save_file(arrays, path)


def head_arrays(head: Head) -> Arrays:
    """Return the head's weights for embeddings with a length of 1."""
    arrays = {name: values.cpu().numpy().copy() for name, values in head.state_dict().items()}
    arrays["hidden.weight"] *= WIDTH**0.5
    return arrays
