"""The default model: score each sentence, picture and post, pool the scores, blend the pools."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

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
from earlyrisk.models.evidence.fitting import SourceFit, fit_source
from earlyrisk.models.evidence.horizon import with_horizon
from earlyrisk.models.evidence.pools import Pools
from earlyrisk.models.evidence.sources import AnchorEmbeddings, Habits, Images, Sentences, Source
from earlyrisk.models.evidence.weighing import lead_over_chance, shares_of_sources


@dataclass(frozen=True)
class Evidence(CalibratedModel):
    name = "evidence"
    reads = frozenset({"embeddings", "terms"})

    #: Multiplies every expert's L2 penalty.
    l2: float = 1.0
    steps: int = 30
    #: The short memory, in posts.
    memory: int = 15
    #: Of text, images and behaviour. By default, all that the cohort has.
    use: tuple[str, ...] = ()
    picture_encoder: PictureEncoder = DEFAULT_PICTURE_ENCODER
    #: Whether behaviour includes likes and comments, which are mostly counted after the posts.
    reactions: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "use", checked_sources(self.use))

    def needs(self, learned: Arrays | None = None) -> Needs:
        sources, features = self._sources, list[Feature[Any]]()
        if "text" in sources:
            features += super().needs(learned).features
            if learned is None:
                features.append(AnchorEmbeddings())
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
        items: Ints = np.sum([one.counts(batch) for one in self._pools(learned).sources], axis=0)
        return items > 0

    def fit_soft_labels(self, batch: Batch, shares: Floats, seed: int) -> tuple[Arrays, Floats]:
        labels, training = shares >= 0.5, self._training(batch, shares, seed)
        sources = {name: one for name, one in self._sources.items() if one.counts(batch).any()}
        if not sources:
            raise InputError(
                f"No training subject has any {' or '.join(self._sources)}, in one fold at least. "
                "Add subjects who have, or leave that source out with --use."
            )
        fits = {name: self._fit(one, batch, shares, training) for name, one in sources.items()}

        def lead(name: str) -> float:
            signals = self._out_of_fold(fits[name], batch)[0][batch.timelines.last]
            blend = [expert.share for expert in sources[name].experts]
            return lead_over_chance(signals, blend, labels, batch.groups)

        kept = shares_of_sources(list(sources), lead)
        fit = SourceFit.joined([fits[name] for name in kept])
        blend = [kept[name] * expert.share for name in kept for expert in sources[name].experts]
        learned = fit.learned | {"shares": np.array(blend)}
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
        kept = [one for one in self._sources.values() if f"{one.prefix}weights" in learned]
        return Pools(kept, learned)

    def _fit(self, source: Source, batch: Batch, risk: Floats, training: Bools) -> SourceFit:
        """A source learns alone, so one fit serves every combination of sources."""
        settings = self.l2, self.steps, self.memory
        key = (source, settings, risk.tobytes(), training.tobytes())
        return batch.once(key, lambda: fit_source(source, batch, risk, training, *settings))

    def _out_of_fold(self, fit: SourceFit, batch: Batch) -> tuple[Floats, Ints]:
        """Return each post's signals from the fold that did not see it, and `written`."""
        written = self._written(fit.learned, batch, [{}] * len(batch.timelines))
        logits = self._pools(fit.learned).fill(fit.evidence, batch.timelines, written)[0]
        return logits + fit.bias_shifts, written
