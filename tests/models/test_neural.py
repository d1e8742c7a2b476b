import numpy as np
import torch

from earlyrisk.models.neural import dense, descend, new_dense, tensors


def test_descent_is_that_of_torchs_adam_though_a_step_leaves_weights_unused():
    random = np.random.default_rng(0)
    start = new_dense("a", 3, 2, random) | new_dense("b", 3, 2, random)
    ours, theirs = tensors(start, ""), tensors(start, "")

    def losses(weights):
        return ((dense(weights, name, torch.eye(3)) - 1).square().sum() for name in "abaab")

    descend(ours, losses(ours), 0.1)
    adam = torch.optim.Adam([weight.requires_grad_() for weight in theirs.values()], 0.1)
    for loss in losses(theirs):
        adam.zero_grad()
        loss.backward()
        adam.step()
    torch.testing.assert_close(ours, theirs)
