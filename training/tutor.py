"""The tutor: all 12 layers, fine-tuned on the labelled sentences. It labels the other texts."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from training.fitting import fit, in_steps, save
from training.labelled import Labelled, as_targets, error, targets_of, varied
from training.network import (
    DEVICE,
    Bert,
    Head,
    Reader,
    batches,
    ids_of,
    shuffled_batches,
    tokenise,
)

_EPOCHS = 3


def train_tutor(labelled: list[Labelled], work: Path) -> Reader:
    """Fit a head to the layers as they are, and then train both."""
    base, tokens = Bert(range(12)), tokenise([sentence.text for sentence in labelled])
    embeddings = _results(base, tokens, work / "labelled.safetensors").to(DEVICE)
    targets = targets_of(labelled)
    head = fit(
        Head(),
        lambda head, rows: error(head(embeddings[rows]), targets[rows]),
        torch.randint(len(labelled), (1500, 1, 128)),
        (2e-3, 0),
        work / "head.safetensors",
        muon=False,
    )

    copies = varied(labelled, _EPOCHS)
    tokens, wanted = tokenise([sentence.text for sentence in copies]), targets_of(copies)
    return fit(
        Reader(Bert(range(12)), head),
        lambda tutor, rows: error(tutor(ids_of(tokens, rows)), wanted[rows]),
        in_steps(shuffled_batches(tokens, range(len(tokens)), seed=0), 2),
        (2e-4, 0),
        work / "tutor.safetensors",
        muon=False,
    )


def opinions(tutor: Reader, tokens: Sequence[list[int]], path: Path) -> Tensor:
    """Return the tutor's targets for these texts."""
    return as_targets(_results(tutor, tokens, path)).to(DEVICE)


def _results(network: Bert | Reader, tokens: Sequence[list[int]], path: Path) -> Tensor:
    """Return each text's embedding or a reader's outputs, unless `path` already holds them."""
    if not path.exists():
        network, parts = network.to(DEVICE).bfloat16(), list(batches(tokens, range(len(tokens))))
        with torch.no_grad():
            results = (network(ids_of(tokens, rows)).float().cpu() for rows in parts)
            joined = torch.cat([rows.mean(dim=1) if rows.ndim == 3 else rows for rows in results])
        save(
            {"results": joined[torch.tensor([row for rows in parts for row in rows]).argsort()]},
            path,
        )
    return load_file(path)["results"]
