"""Train every expert in every fold, from subjects' labels alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earlyrisk._utils.arrays import Arrays, Bools, Floats
from earlyrisk._utils.progress import progress
from earlyrisk.data.states import prefixed
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.batch import Batch
from earlyrisk.features.terms import FEWEST_SUBJECTS
from earlyrisk.models.calibrated import averaged
from earlyrisk.models.calibration import log_loss
from earlyrisk.models.evidence.experts import KNOWING_EXPERTS, Expert
from earlyrisk.models.evidence.knowledge import weigh_signs
from earlyrisk.models.evidence.lbfgs import minimise_rows
from earlyrisk.models.evidence.pools import by_post, evidence_of
from earlyrisk.models.evidence.sources import Inputs, Source


@dataclass(frozen=True, eq=False)
class SourceFit:
    """What one source's experts learned, and how they scored the subjects that they did not see."""

    #: The arrays to keep, averaged over the folds.
    learned: Arrays
    #: Each post's out-of-fold evidence, laid out as `Pools.evidence_by_post` gives it.
    evidence: Floats
    #: By post and then by expert: the bias of the fold that scored the post, less the mean bias.
    bias_shifts: Floats
    #: Each expert's prior share of the blend, among the experts of its source.
    shares: Floats

    @classmethod
    def joined(cls, fits: Sequence["SourceFit"]) -> "SourceFit":
        """Combine the fits of several sources."""
        return cls(
            {name: array for fit in fits for name, array in fit.learned.items()},
            np.hstack([fit.evidence for fit in fits]),
            np.hstack([fit.bias_shifts for fit in fits]),
            np.hstack([fit.shares for fit in fits]),
        )


def fit_source(
    source: Source, batch: Batch, risk: Floats, training: Bools, l2: float, steps: int, memory: int
) -> SourceFit:
    """Fit a source's experts in every fold. Each row of `training` flags one fold's subjects."""
    shared = source.learn(batch)
    experts, timelines = source.given(shared).experts, batch.timelines
    # The long memory is about as long as the longest training timelines. A longer one would dilute
    # a late onset more than the calibration has ever seen.
    long_memory = max(np.quantile(timelines.lengths, 0.95), 2 * memory)
    is_short = [expert.short_memory for expert in experts]
    shared |= {"memories": np.where(is_short, memory, long_memory)}
    inputs = source.inputs(shared, batch)
    trained = [expert for expert in experts if expert not in KNOWING_EXPERTS]
    by_fold = train_experts(trained, inputs, timelines, risk, training, l2, steps)
    shares = np.array([expert.share for expert in trained])
    if len(trained) < len(experts):
        of_signs, known = weigh_signs(inputs.signs, timelines.totals @ inputs.by_post, risk)
        by_fold = _with_fixed_experts(by_fold, inputs, of_signs)
        shares = np.append((1 - known.sum()) * shares, known)
    learned = shared | averaged(by_fold)

    # For each post and each item, find the fold that did not see its subject.
    of_posts = training.argmin(axis=0)[timelines.owner]
    of_items = np.repeat(of_posts, inputs.counts)
    scores = inputs.scores(np.concatenate(by_fold["weights"])).reshape(-1, *by_fold["offset"].shape)
    unseen = scores[np.arange(len(scores)), of_items].astype(float) + by_fold["offset"][of_items]
    return SourceFit(
        prefixed(learned, source.prefix),
        by_post(inputs, evidence_of(experts, unseen)),
        by_fold["bias"][of_posts].astype(float) - learned["bias"],
        shares,
    )


def _with_fixed_experts(by_fold: Arrays, inputs: Inputs, of_signs: Floats) -> Arrays:
    """Add to every fold an expert for each row of `of_signs`, with those weights and no others."""
    added = ((0, 0), (0, len(of_signs)), (0, 0))
    by_fold = {name: np.pad(array, added[: array.ndim]) for name, array in by_fold.items()}
    first = inputs.embeddings.shape[1]
    by_fold["weights"][:, -len(of_signs) :, first : first + of_signs.shape[1]] = of_signs
    return by_fold


def train_experts(
    experts: Sequence[Expert],
    inputs: Inputs,
    timelines: Timelines,
    risk: Floats,
    training: Bools,
    l2: float,
    steps: int,
) -> Arrays:
    """Return the weights, item offsets and biases, by fold and then by expert."""
    folds = len(training)
    centre, scales = _centre_and_scales(experts, inputs, timelines, risk >= 0.5, training)
    penalty = np.repeat([l2 * expert.l2 for expert in experts], folds)[:, None].astype(np.float32)
    losses = [_Loss(expert, inputs, timelines, risk, training) for expert in experts]
    ones = np.ones(len(inputs.signs), np.float32)
    # The experts that read the dense inputs come first. Round their rows up to a multiple of 8,
    # on which BLAS is quickest.
    last = max(number for number, expert in enumerate(experts, 1) if expert.reads_dense)
    dense_rows, width = -(-last * folds // 8) * 8, len(centre)

    def objective(point: Floats) -> tuple[Floats, Floats]:
        """Return each row's loss and gradient. A row is one expert in one fold: weights, bias."""
        free, bias = point[:, :-1], point[:, -1]
        weights = free * scales
        scores = inputs.scores(weights, dense_rows)
        scores -= weights[:, :width] @ centre
        total = penalty[:, 0] * np.vecdot(free, free).astype(float) / 2
        gradient = penalty * point
        for number, loss in enumerate(losses):
            rows = slice(number * folds, (number + 1) * folds)
            value, scores[:, rows], gradient[rows, -1] = loss(scores[:, rows].copy(), bias[rows])
            total[rows] += value
        of_weights = inputs.gradient(scores, dense_rows)
        of_weights[:, :width] -= np.outer(ones @ scores, centre)
        of_weights *= scales
        gradient[:, :-1] += of_weights
        report(1)
        return total, gradient

    with progress("Training", steps + 1) as report:
        start = np.zeros((len(scales), scales.shape[1] + 1), np.float32)
        point = minimise_rows(objective, start, steps)
    weights = point[:, :-1] * scales
    learned = {"weights": weights, "offset": -weights[:, :width] @ centre, "bias": point[:, -1]}
    return {name: np.stack(np.split(rows, len(experts)), axis=1) for name, rows in learned.items()}


class _Loss:
    """One expert's class-balanced log loss in each fold. In training the pool forgets nothing."""

    def __init__(
        self, expert: Expert, inputs: Inputs, timelines: Timelines, risk: Floats, training: Bools
    ) -> None:
        pooling, counts = inputs.by_post, inputs.counts
        if not expert.prefix_share:  # Only whole timelines count, so pool each in one step.
            pooling, counts = timelines.totals @ pooling, timelines.totals @ counts
            timelines = Timelines(np.ones(len(timelines), int))
        self._expert, self._timelines = expert, timelines
        self._pooling, self._spreading = pooling, pooling.T
        self._items = timelines.running_sum(counts.astype(float)).astype(np.float32)[:, None]
        # A soft label counts its subject once in each class, by their share in it.
        as_at_risk, as_control = risk / risk.mean() / 2, (1 - risk) / (1 - risk.mean()) / 2
        target = as_at_risk / (as_at_risk + as_control)
        self._target = target[timelines.owner, None].astype(np.float32)
        of_post = expert.prefix_share / timelines.lengths[timelines.owner]
        of_post[timelines.last] += 1 - expert.prefix_share
        of_subject = training * (as_at_risk + as_control)
        # Fortran order matches that of the running sums, which makes their products quicker.
        self._weight = np.asfortranarray((of_subject[:, timelines.owner] * of_post).T, np.float32)

    def __call__(self, scores: Floats, bias: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the loss, and its gradients for the items' scores and for the bias."""
        evidence, evidence_slope = self._expert.evidence(scores)
        pooled = self._timelines.running_sum(self._pooling @ evidence).astype(np.float32)
        logit, logit_slope = self._expert.logit(pooled, self._items)
        loss, of_logit = (self._weight * part for part in log_loss(logit + bias, self._target))
        of_posts = self._timelines.running_sum_gradient(of_logit * logit_slope)
        of_scores = self._spreading @ np.ascontiguousarray(of_posts, np.float32)
        return loss.sum(axis=0, dtype=float), of_scores * evidence_slope, of_logit.sum(axis=0)


def _centre_and_scales(
    experts: Sequence[Expert], inputs: Inputs, timelines: Timelines, labels: Bools, training: Bools
) -> tuple[Floats, Floats]:
    """Return the dense inputs' centre, and the scale of each input to each expert in each fold."""
    embedding_centre = inputs.embeddings.mean(axis=0, dtype=float)
    # Each embedding has a length of 1, so their spread follows from their mean.
    embedding_spread = np.sqrt(max(1 - embedding_centre @ embedding_centre, 1e-6))
    sign_spreads = inputs.signs.std(axis=0, dtype=float).clip(1e-3)

    def dense_scales(expert: Expert) -> Floats:
        of_embeddings = np.full(len(embedding_centre), 1 / embedding_spread)
        return np.hstack([of_embeddings, expert.sign_spread / sign_spreads])

    term_spread = np.sqrt(max(np.square(inputs.terms.data).sum() / len(inputs.signs), 1e-6))
    contrast, allowed = _term_contrast(inputs, timelines, labels, training)
    scales = [
        np.hstack([dense_scales(expert) * expert.reads_dense, terms / term_spread])
        for expert in experts
        for terms in allowed * contrast**expert.term_focus
    ]
    centre = np.hstack([embedding_centre, inputs.signs.mean(axis=0, dtype=float)])
    return centre.astype(np.float32), np.array(scales, np.float32)


def _term_contrast(
    inputs: Inputs, timelines: Timelines, labels: Bools, training: Bools
) -> tuple[Floats, Bools]:
    """Return, by fold, how far each term sets the classes apart, and whether enough use it.

    The contrast is about 1 by chance. It follows the z statistic for the shares of the two
    classes that use the term at all.
    """
    used = (timelines.totals @ inputs.by_post @ inputs.terms).sign()
    at_risk, controls = (training & labels).astype(float), (training & ~labels).astype(float)
    sizes = at_risk.sum(axis=1, keepdims=True), controls.sum(axis=1, keepdims=True)
    users = at_risk @ used, controls @ used
    share = (users[0] + users[1] + 1) / (sizes[0] + sizes[1] + 2)
    variance = share * (1 - share) * (1 / sizes[0] + 1 / sizes[1])
    z_squared = (users[0] / sizes[0] - users[1] / sizes[1]) ** 2 / variance
    return np.sqrt((0.3 + z_squared) / 1.3), users[0] + users[1] >= FEWEST_SUBJECTS
