"""Replay a cohort part by part, here or on a cluster."""

import logging
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from earlyrisk._utils import output_kinds
from earlyrisk._utils.arrays import Arrays, Bools
from earlyrisk._utils.files import check_replaceable, draft_of
from earlyrisk._utils.progress import progress
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.formulas import escape_formulas
from earlyrisk.data.run import Run
from earlyrisk.data.timelines import Timelines
from earlyrisk.detector.checks import check_cohort, check_encoder
from earlyrisk.detector.fitted import Fitted, subjects_in_words
from earlyrisk.features.blocks import blocks
from earlyrisk.features.cluster.jobs import on_workers
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.models.policies.chunks import Chunks
from earlyrisk.readers.streaming.scan import Scan

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger(__name__)


# SECTION: Replay a cohort part by part, here or on a cluster.


@dataclass(frozen=True)
class _Roll:
    """What is kept of a part while its posts are scored."""

    subjects: list[str]
    timelines: Timelines
    trained_on: Bools

    @classmethod
    def joined(cls, rolls: Sequence["_Roll"]) -> "_Roll":
        return cls(
            [subject for roll in rolls for subject in roll.subjects],
            Timelines(np.hstack([roll.timelines.lengths for roll in rolls])),
            np.hstack([roll.trained_on for roll in rolls]),
        )


def replay(
    fitted: Fitted, encoder: Encoder, scan: Scan, chunks: Chunks | None, client: "Client | None"
) -> Iterator[Run]:
    """Yield a run for each part, or one for all if the policy ranks. Each has `trained_on`."""
    check_cohort(fitted, scan.sample)
    check_encoder(fitted, encoder)
    subjects, share = len(scan.timelines), fitted.training.at_risk / fitted.training.subjects
    caveats = [fitted.rule.caveat(subjects, share), chunks.caveat(scan.timelines) if chunks else ""]
    for caveat in filter(None, caveats):
        log.warning(caveat)
    scored, known = _scored(fitted, encoder, scan, client), 0
    if fitted.rule.ranks_within_cohort:
        rolls, parts = zip(*scored, strict=True)
        scored = iter([(_Roll.joined(rolls), _joined(parts))])
        del parts
    for roll, signals in scored:
        run = fitted.decide(signals, roll.timelines, roll.subjects, {}, chunks)[0]
        yield replace(run, trained_on=roll.trained_on[run.timelines.owner])
        known += int(roll.trained_on.sum())
    if known:
        log.warning(
            "The detector was trained on %d of these %s. Their scores are marked trained_on, and "
            "are no result.",
            *(known, subjects_of(scan)),
        )


def subjects_of(scan: Scan) -> str:
    """Say how many subjects there are, or how many cases of how many people."""
    subjects, sample = len(scan.timelines), scan.sample
    # Cases are never read in parts, so their sample is the whole cohort.
    people = sample.people.n_unique() if "person" in sample.posts.columns else subjects
    return subjects_in_words(subjects, people)


def _scored(
    fitted: Fitted, encoder: Encoder, scan: Scan, client: "Client | None"
) -> Iterator[tuple[_Roll, Arrays]]:
    """Yield each part's signals. Blocks pay no heed to where parts end."""
    rolls: deque[_Roll] = deque()

    def parts() -> Iterator[pl.DataFrame]:
        for part in scan.parts():
            rolls.append(_Roll(part.subjects, part.timelines, fitted.trained_on(part)))
            yield part.posts

    if client is None:
        read = _read(fitted, encoder, parts())
    else:
        work = partial(_read_all, replace(fitted, fingerprints=None))
        read = on_workers(client, work, parts(), scan.size, fitted.needs.features, encoder)
    held, count = list[Arrays](), 0
    with progress("Replaying", int(scan.timelines.lengths.sum())) as report:
        for signals in read:
            held.append(signals)
            count += len(signals["score"])
            report(len(signals["score"]))
            while rolls and count >= (posts := rolls[0].timelines.lengths.sum()):
                columns = _joined(held).items()
                held, count = [{name: one[posts:] for name, one in columns}], count - posts
                yield rolls.popleft(), {name: one[:posts] for name, one in columns}


def _read(fitted: Fitted, encoder: Encoder, parts: Iterable[pl.DataFrame]) -> Iterator[Arrays]:
    states: dict[str, Arrays] = {}
    for block in map(Cohort, blocks(parts)):
        # Only the subject that two blocks share needs a state, and it is the last one.
        earlier = [states.get(subject, {}) for subject in block.subjects]
        signals, new_states = fitted.read(fitted.batch(block, encoder), earlier)
        states = {block.subjects[-1]: new_states[-1]}
        yield signals


def _read_all(fitted: Fitted, encoder: Encoder, posts: pl.DataFrame) -> Arrays:
    return _joined(list(_read(fitted, encoder, [posts])))


def _joined(parts: Sequence[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


# SECTION: Write a run that comes in parts.


def write_runs(path: Path, runs: Iterable[Run], *, answers: bool) -> int:
    """Write what `write_csv` would of the whole, and return how many subjects are alerted.

    Only the end tells whether the column trained_on is needed. Until then the parts wait beside
    `path` in a file without a name, which even a killed process does not leave behind.
    """
    check_replaceable(path, output_kinds.RUN)
    home = next(folder for folder in path.resolve().parents if folder.exists())
    sizes, alerted, is_marked = [], 0, False
    with tempfile.TemporaryFile(dir=home) as waiting:
        for run in runs:
            packed = run.to_frame(answers=answers).write_ipc(None, compression="lz4")
            sizes.append(waiting.write(packed.getvalue()))
            alerted += int((run.alert_k > 0).sum())
            is_marked |= run.trained_on is not None and bool(run.trained_on.any())
        waiting.seek(0)
        with draft_of(path, output_kinds.RUN) as draft, draft.open("wb") as whole:
            for number, size in enumerate(sizes):
                frame = pl.read_ipc(waiting.read(size))
                frame = frame if is_marked else frame.drop("trained_on")
                escape_formulas(frame).write_csv(whole, include_header=number == 0)
    return alerted
