"""The default model: score each sentence, picture and post, pool the scores, blend the pools."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Arrays, Bools, Floats, Ints
from earlyrisk._utils.errors import InputError
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.states import gather, scatter
from earlyrisk.features.batch import Batch, Feature
from earlyrisk.features.behaviour import Behaviour
from earlyrisk.features.pictures.encoders import DEFAULT_PICTURE_ENCODER, PictureEncoder
from earlyrisk.features.pictures.posts import Pictures, check_pictures
from earlyrisk.features.sources import (
    checked_sources,
    has_pictures,
    has_text,
    settled_sources,
)
from earlyrisk.models.base import Attribution, Needs
from earlyrisk.models.baselines import Tfidf
from earlyrisk.models.calibrated import CalibratedModel
from earlyrisk.models.calibration import calibrate
from earlyrisk.models.evidence.explaining import attribute
from earlyrisk.models.evidence.horizon import with_horizon
from earlyrisk.models.evidence.knowledge import Knowledge
from earlyrisk.models.evidence.pools import Pools
from earlyrisk.models.evidence.sources import Habits, Images, Sentences, Source
from earlyrisk.models.evidence.training import SourceFit, fit_source

#: A source other than text is kept if its AUC is so many standard errors over a half. Chance does
#: that about one time in thirty, and the source then gets only a small share.
_LEAST_LEAD = 2.0


@dataclass(frozen=True)
class Evidence(CalibratedModel):
    """The default model, which gives most weight to the most worrying sentences and pictures.

    Several linear experts score each sentence, picture and post, and pool their scores over the
    timeline. The pools are blended into a calibrated probability. Two experts need no training, as
    they read the sentence model. With few subjects, these decide most of the score.

    Parameters
    ----------
    l2 : float, default 1.0
        Multiplies every expert's L2 penalty.
    steps : int, default 30
        The number of training steps.
    memory : int, default 15
        The short memory, in posts.
    use : tuple of str, optional
        Which of "text", "images" and "behaviour" to read. By default, all that the cohort has.
    picture_encoder : str, optional
        The name of the encoder for pictures.
    reactions : bool, default False
        Whether behaviour includes likes and comments. They are mostly counted after the posts,
        and so may tell what happened later.

    Examples
    --------
    >>> import earlyrisk as er
    >>> from earlyrisk.models import Evidence
    >>> er.Detector(Evidence(memory=10, use="text")).model.use
    ('text',)
    """

    name = "evidence"
    reads = frozenset({"embeddings", "terms"})

    l2: float = 1.0
    steps: int = 30
    memory: int = 15
    use: tuple[str, ...] = ()
    picture_encoder: PictureEncoder = DEFAULT_PICTURE_ENCODER
    reactions: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "use", checked_sources(self.use))

    def needs(self, learned: Arrays | None = None) -> Needs:
        sources, features = self._sources, list[Feature[Any]]()
        if "text" in sources:
            features += super().needs(learned).features
            if learned is None:
                features.append(Knowledge())
        if "images" in sources:
            features.append(Pictures(self.picture_encoder))
        if "behaviour" in sources:
            features.append(Behaviour(self.reactions))
        columns = (name for source in sources.values() for name in source.columns(learned or {}))
        return Needs(
            features=tuple(features),
            sources=tuple(sources),
            columns=tuple(dict.fromkeys(columns)),
            # Classes often differ in whether a word was used at all, which pooling dilutes.
            second_opinions=(Tfidf(),) if "text" in sources else (),
        )

    def prepare(self, cohort: Cohort, scored: Cohort | None = None) -> Self:
        behaviour = Behaviour(self.reactions)
        tests = {"text": has_text, "images": has_pictures, "behaviour": behaviour.is_in}
        found = [source for source, is_in in tests.items() if is_in(cohort.posts)]
        needs_behaviour = "behaviour" in self.use or not found
        only_reactions = "behaviour" not in found and Behaviour(reactions=True).is_in(cohort.posts)
        if needs_behaviour and only_reactions:
            raise InputError(
                "The posts have no local hours, and likes and comments are read only when asked, "
                "as they are mostly counted after the posts. Give --timezone or, if the counts "
                "were known at the time, --set reactions=true."
            )
        use = settled_sources(self.use, found)
        if "images" in use:
            check_pictures(cohort.posts)
        return replace(self, use=use)

    def finalise(self, learned: Arrays) -> Self:
        """Keep the sources that have weights, for being at risk or for any of the classes."""
        used = [
            name
            for name, source in self._sources.items()
            if any(key.endswith(f"{source.prefix}weights") for key in learned)
        ]
        return replace(self, use=tuple(used))

    def has_content(self, learned: Arrays, batch: Batch) -> Bools:
        items: Ints = np.sum(
            [source.counts(batch) for source in self._pools(learned).sources], axis=0
        )
        return items > 0

    def fit_soft_labels(self, batch: Batch, shares: Floats, seed: int) -> tuple[Arrays, Floats]:
        labels, training = shares >= 0.5, self._training_folds(batch, shares, seed)
        sources = {
            name: source for name, source in self._sources.items() if source.counts(batch).any()
        }
        if not sources:
            raise InputError(
                f"No training subject has any {' or '.join(self._sources)}, in one fold at least. "
                "Add subjects who have, or leave that source out with --use."
            )
        fits = {
            name: self._fit(source, batch, shares, training) for name, source in sources.items()
        }

        def lead(name: str) -> float:
            signals = self._out_of_fold(fits[name], batch)[0][batch.timelines.last]
            return _lead_over_chance(signals, fits[name].shares, labels, batch.groups)

        kept = _shares_of_sources(list(sources), lead)
        fit = SourceFit.joined([fits[name] for name in kept])
        blend = np.hstack([share * fits[name].shares for name, share in kept.items()])
        learned = fit.learned | {"shares": blend}
        signals, written = self._out_of_fold(fit, batch)
        learned |= self._calibration(learned, batch, signals, written, shares)

        of_controls = ~labels[batch.timelines.owner] & self.has_content(learned, batch)
        lengths = batch.timelines.count(of_controls)
        pools, evidence = self._pools(learned), fit.evidence[of_controls]
        learned |= with_horizon(pools, evidence, lengths[lengths > 0], seed)
        return learned, calibrate(learned, signals, written)

    def signals(
        self, learned: Arrays, batch: Batch, written: Ints, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        pools = self._pools(learned)
        earlier = gather(states, "sums", (len(pools.experts), 2))
        logits, sums = pools.fill(pools.evidence_by_post(batch), batch.timelines, written, earlier)
        return logits, scatter(sums=sums)

    def explain(self, learned: Arrays, batch: Batch, state: Arrays, scores: Floats) -> Attribution:
        pools = self._pools(learned)
        (earlier,) = gather([state], "sums", (len(pools.experts), 2))
        return attribute(pools, batch, self._written(learned, batch, [state]), earlier)

    @property
    def _sources(self) -> dict[str, Source]:
        images, habits = Images(Pictures(self.picture_encoder)), Habits(Behaviour(self.reactions))
        sources = {"text": Sentences(), "images": images, "behaviour": habits}
        return {name: sources[name] for name in self.use or ("text",)}

    def _pools(self, learned: Arrays) -> Pools:
        """Return the pools of the sources that this fit kept."""
        kept = [source for source in self._sources.values() if f"{source.prefix}weights" in learned]
        return Pools([source.given(learned) for source in kept], learned)

    def _fit(self, source: Source, batch: Batch, risk: Floats, training: Bools) -> SourceFit:
        """Fit one source. Each learns alone, so an ablation shares the fit among its models."""
        settings = self.l2, self.steps, self.memory
        key = (source, settings, risk.tobytes(), training.tobytes())
        return batch.once(key, lambda: fit_source(source, batch, risk, training, *settings))

    def _out_of_fold(self, fit: SourceFit, batch: Batch) -> tuple[Floats, Ints]:
        """Return each post's signals from the fold that did not see it, and its count of posts."""
        written = self._written(fit.learned, batch, [{}] * len(batch.timelines))
        logits = self._pools(fit.learned).fill(fit.evidence, batch.timelines, written)[0]
        return logits + fit.bias_shifts, written


def _lead_over_chance(signals: Floats, shares: Floats, labels: Bools, groups: Ints) -> float:
    """Return by how many standard errors the AUC of the signals' blend is over a half.

    A group, such as a person's cases, counts as one subject.
    """
    ranks = pl.Series(signals / signals.std(axis=0).clip(1e-9) @ shares).rank().to_numpy()
    at_risk, controls = labels.sum(), (~labels).sum()
    excess = ranks[labels].sum() - at_risk * (len(labels) + 1) / 2
    variance = at_risk * controls * (len(labels) + 1) / 12
    return float(excess / np.sqrt(variance * len(labels) / len(np.unique(groups))))


def _shares_of_sources(names: Sequence[str], lead: Callable[[str], float]) -> dict[str, float]:
    """Return the prior share of each source that is kept, given each one's lead over chance.

    Text is kept, and so is any other source that beats chance out of fold. If that leaves none, the
    best one is kept.
    """
    if len(names) == 1:
        return {names[0]: 1.0}
    lead = cache(lead)
    kept = [name for name in names if name == "text" or lead(name) > _LEAST_LEAD]
    if len(kept) < 2:
        return {kept[0] if kept else max(names, key=lead): 1.0}
    weights = {name: max(lead(name), _LEAST_LEAD) - 1 for name in kept}
    return {name: weight / sum(weights.values()) for name, weight in weights.items()}
