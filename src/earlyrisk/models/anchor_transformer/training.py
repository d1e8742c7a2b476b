"""Train both stages, by Adam on the cross-entropy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from earlyrisk._utils.arrays import Arrays, Bools, Floats, Ints
from earlyrisk._utils.threads import one_thread
from earlyrisk.models.anchor_transformer import network
from earlyrisk.models.anchor_transformer.windows import MessageWindows
from earlyrisk.models.neural import Weights, dense, minimise, tensors


@dataclass(frozen=True)
class Training:
    """The settings of training, and the generator that all its random draws come from."""

    hidden: int
    epochs: int
    learning_rate: float
    batch_size: int
    oversample: bool
    random: np.random.Generator

    @one_thread()
    def first_stage(
        self, windows: MessageWindows, risk: Floats, heads: int, feed_forward: int
    ) -> Arrays:
        """Learn the layer and the MLP "risk" together, on the GPU if there is one."""
        device = "cuda" if torch.cuda.is_available() else "cpu"
        width, statistics = windows.embeddings.shape[1], windows.anchor_statistics()
        start = network.new_layer(width, feed_forward, self.random)
        start |= network.new_mlp("risk", (width + statistics.shape[1], self.hidden, 2), self.random)

        def inputs(weights: Weights, subjects: Ints) -> Tensor:
            chosen = windows.take(subjects)
            messages = torch.from_numpy(windows.embeddings[chosen.rows]).to(device)
            projected = network.project(weights, messages)
            vectors = network.pool(weights, messages, projected, chosen.lengths, heads)
            return torch.hstack([vectors, vectors.new_tensor(statistics[subjects])])

        weights, shares = tensors(start, "", device), np.column_stack([risk, 1 - risk])
        return self._train(weights, "risk", inputs, shares, np.ones(2, bool))

    @one_thread()
    def second_stage(self, features: Floats, shares: Floats, sides: Bools) -> Arrays:
        """Learn the MLP "stance", which tells apart the classes on each side."""
        start = network.new_mlp("stance", (features.shape[1], self.hidden, len(sides)), self.random)

        def inputs(_: Weights, subjects: Ints) -> Tensor:
            return torch.from_numpy(features[subjects])

        return self._train(tensors(start, ""), "stance", inputs, shares, sides)

    def batches(self, classes: Ints) -> Iterator[Ints]:
        """Yield one epoch's batches of subjects. Oversampling makes the classes equal."""
        subjects = [np.arange(len(classes))]
        if self.oversample:
            for label, count in zip(*np.unique(classes, return_counts=True), strict=True):
                lacking = np.bincount(classes).max() - count
                subjects.append(self.random.choice(np.flatnonzero(classes == label), lacking))
        order = self.random.permutation(np.concatenate(subjects))
        # Batch norm needs two subjects, so a last batch of one joins the one before.
        yield from np.split(order, range(self.batch_size, len(order) - 1, self.batch_size))

    def _train(
        self,
        weights: Weights,
        name: str,
        inputs: Callable[[Weights, Ints], Tensor],
        shares: Floats,
        sides: Bools,
    ) -> Arrays:
        """Train all weights through the MLP `name`, whose rows for subjects `inputs` gives."""

        def losses() -> Iterator[Tensor]:
            for _ in range(self.epochs):
                for subjects in self.batches(shares.argmax(axis=1)):
                    logits = network.mlp(weights, name, inputs(weights, subjects))
                    wanted = logits.new_tensor(shares[subjects] / len(subjects))
                    yield (-wanted * network.log_shares(logits, sides)).sum()

        minimise(weights, losses(), self.learning_rate)

        # Take batch norm's statistics from all subjects, as a running mean lags after few steps.
        groups = np.array_split(np.arange(len(shares)), -(-len(shares) // self.batch_size))
        hidden = torch.cat(
            [dense(weights, f"{name}.hidden", inputs(weights, group)) for group in groups]
        )
        weights |= {f"{name}.norm.mean": hidden.mean(0), f"{name}.norm.variance": hidden.var(0)}
        return {key: weight.cpu().numpy() for key, weight in weights.items()}
