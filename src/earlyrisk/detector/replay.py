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
from earlyrisk._utils.errors import counted_subjects
from earlyrisk._utils.files import check_replaceable, draft_of
from earlyrisk._utils.progress import progress
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.formulas import escape_formulas
from earlyrisk.data.run import Run
from earlyrisk.data.timelines import Timelines
from earlyrisk.detector.checks import check_cohort, check_encoder
from earlyrisk.detector.fitted import Fitted
from earlyrisk.features.blocks import blocks
from earlyrisk.features.cluster.jobs import on_workers
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.symptoms.urgent import UrgentCount, urgent_posts
from earlyrisk.models.policies.chunks import Chunks
from earlyrisk.readers.streaming.scan import Scan

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger(__name__)

#: The flags of urgent posts travel among the signals, under this name.
_URGENT = "urgent."


@dataclass(frozen=True)
class _Roster:
    """The subjects of one part of a cohort: all that is kept of it while its posts are scored."""

    subjects: list[str]
    timelines: Timelines
    trained_on: Bools

    @classmethod
    def joined(cls, rosters: Sequence["_Roster"]) -> "_Roster":
        return cls(
            [subject for roster in rosters for subject in roster.subjects],
            Timelines(np.hstack([roster.timelines.lengths for roster in rosters])),
            np.hstack([roster.trained_on for roster in rosters]),
        )


def replay(
    fitted: Fitted, encoder: Encoder, scan: Scan, chunks: Chunks | None, client: "Client | None"
) -> Iterator[Run]:
    """Yield a run for each part of a scan, or one for all if the policy ranks the subjects."""
    check_cohort(fitted, scan.sample)
    check_encoder(fitted, encoder)
    subjects, share = len(scan.timelines), fitted.training.share_at_risk
    caveats = [fitted.rule.caveat(subjects, share), chunks.caveat(scan.timelines) if chunks else ""]
    for caveat in filter(None, caveats):
        log.warning(caveat)
    scored, known = _scored(fitted, encoder, scan, client), 0
    if fitted.rule.ranks_within_cohort:
        rosters, parts = zip(*scored, strict=True)
        scored = iter([(_Roster.joined(rosters), _joined(parts))])
        del parts  # Free the copies before the policy runs.
    for roster, signals in scored:
        run = fitted.decide(signals, roster.timelines, roster.subjects, {}, chunks)[0]
        run = run.with_urgent(signals[_URGENT]) if fitted.flags_urgent else run
        yield replace(run, trained_on=roster.trained_on[run.timelines.owner])
        known += int(roster.trained_on.sum())
    if known:
        log.warning(
            "The detector was trained on %d of these %s. Their scores are marked trained_on, and "
            "are no result.",
            *(known, subjects_of(scan)),
        )


def write_runs(path: Path, runs: Iterable[Run], *, answers: bool) -> int:
    """Write a run that comes in parts as one CSV file, and return how many subjects are alerted.

    Only after the last part is it known whether the column trained_on is needed. Until then the
    parts wait beside `path` in an unnamed file, which even a killed process does not leave behind.
    """
    check_replaceable(path, output_kinds.RUN)
    home = next(folder for folder in path.resolve().parents if folder.exists())
    sizes, alerted, is_marked, urgent = [], 0, False, UrgentCount()
    with tempfile.TemporaryFile(dir=home) as waiting:
        for run in runs:
            packed = run.to_frame(answers=answers).write_ipc(None, compression="lz4")
            sizes.append(waiting.write(packed.getvalue()))
            alerted += int((run.alert_k > 0).sum())
            urgent.add(run)
            is_marked |= run.trained_on is not None and bool(run.trained_on.any())
        waiting.seek(0)
        with draft_of(path, output_kinds.RUN) as draft, draft.open("wb") as whole:
            for number, size in enumerate(sizes):
                frame = pl.read_ipc(waiting.read(size))
                frame = frame if is_marked else frame.drop("trained_on")
                escape_formulas(frame).write_csv(whole, include_header=number == 0)
    urgent.warn(f"the column urgent of {path}")
    return alerted


def subjects_of(scan: Scan) -> str:
    """Say how many subjects there are, or how many cases of how many people."""
    subjects, sample = len(scan.timelines), scan.sample
    # Cases are never read in parts, so their sample is the whole cohort.
    people = sample.people.n_unique() if "person" in sample.posts.columns else subjects
    return counted_subjects(subjects, people)


def _scored(
    fitted: Fitted, encoder: Encoder, scan: Scan, client: "Client | None"
) -> Iterator[tuple[_Roster, Arrays]]:
    """Yield each part's subjects and signals.

    Posts are scored in blocks that ignore where parts end, so that rounding is the same however a
    cohort is read. The blocks' signals are then cut into parts again.
    """
    rosters: deque[_Roster] = deque()

    def parts() -> Iterator[pl.DataFrame]:
        for part in scan.parts():
            rosters.append(_Roster(part.subjects, part.timelines, fitted.trained_on(part)))
            yield part.posts

    if client is None:
        read = _read(fitted, encoder, parts())
    else:
        work = partial(_read_all, replace(fitted, fingerprints=None))
        read = on_workers(client, work, parts(), scan.size, fitted.features, encoder)
    pending, count = list[Arrays](), 0
    with progress("Replaying", int(scan.timelines.lengths.sum())) as report:
        for signals in read:
            pending.append(signals)
            count += len(signals["score"])
            report(len(signals["score"]))
            while rosters and count >= (posts := rosters[0].timelines.lengths.sum()):
                columns = _joined(pending).items()
                pending, count = [{name: rows[posts:] for name, rows in columns}], count - posts
                yield rosters.popleft(), {name: rows[:posts] for name, rows in columns}


def _read(fitted: Fitted, encoder: Encoder, parts: Iterable[pl.DataFrame]) -> Iterator[Arrays]:
    """Yield the signals of each block of posts."""
    states: dict[str, Arrays] = {}
    for block in map(Cohort, blocks(parts)):
        # Only the subject that two blocks share needs a state, and it is the last one.
        earlier = [states.get(subject, {}) for subject in block.subjects]
        batch = fitted.batch(block, encoder)
        signals, new_states = fitted.read(batch, earlier)
        states = {block.subjects[-1]: new_states[-1]}
        yield signals | ({_URGENT: urgent_posts(batch)} if fitted.flags_urgent else {})


def _read_all(fitted: Fitted, encoder: Encoder, posts: pl.DataFrame) -> Arrays:
    """Return the signals of whole timelines. A cluster's workers run this."""
    return _joined(list(_read(fitted, encoder, [posts])))


def _joined(parts: Sequence[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
