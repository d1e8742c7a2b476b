"""The arguments and options that commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import earlyrisk as er
from earlyrisk._utils.errors import InputError

if TYPE_CHECKING:
    from earlyrisk.data.columns.label_options import LabelOptions
    from earlyrisk.metrics.tasks.task import Task
    from earlyrisk.models.policies.base import Policy
    from earlyrisk.readers.options import ReadOptions


#: For --help, which must not wait for the models to be imported. A test keeps these up to date.
MODELS = (
    "evidence, tfidf, mean-embedding, anchor-transformer, feature-forest, doc2vec, "
    "forest-doc2vec, ss3, multimodal-cnn, symptoms"
)
BUILT_IN = "depression, anxiety, eating, suicide, gambling"
POLICIES = "threshold, four-step, cohort-rank"


def _option(metavar: str, help: str, *names: str, **more: Any) -> Any:
    return Option(*names, metavar=metavar, help=help, **more)


_DATA = (
    "A table of posts, a folder with posts.csv and labels.csv, a campaign's release, or exports."
)
Data = Annotated[Path, Argument(metavar="DATA", help=_DATA)]
Pooled = Annotated[list[Path], Argument(metavar="DATA...", help=f"{_DATA} Several are pooled.")]
# Not a Path, which would turn the folder ./eating/ into the name of a built-in detector.
Detector = Annotated[
    str, Argument(metavar="DETECTOR", help=f"A folder that train wrote, or one of: {BUILT_IN}.")
]
Labels = Annotated[
    Path | None, _option("FILE", "A table of subject and label, if not the folder's labels.csv.")
]
Encoder = Annotated[
    str | None, _option("NAME|DIR", "A sentence-transformers model, on the hub or in a folder.")
]
Prompt = Annotated[
    str, _option("TEXT", "What the encoder needs before each text, such as 'query: ' for e5.")
]
Cache = Annotated[
    Path | None, _option("DIR", "Keep embeddings here between runs. They are personal data.")
]
Scheduler = Annotated[
    str | None, _option("ADDRESS", "Send the posts to this Dask cluster, to spread the work.")
]
Timezone = Annotated[
    str | None, _option("NAME", "The writers' zone, such as Asia/Taipei, if the times give none.")
]
Mask = Annotated[str | None, _option("TERMS", "Take these words out of every post first, as A,B.")]
Seed = Annotated[int, _option("N", "Seeds the folds and the resamples.", min=0)]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Details = Annotated[bool, Option("--details", help="Print the full tables of metrics.")]
Answers = Annotated[
    bool, Option("--answers", help="Add each round's own answer to the run, to score as revisable.")
]
Rounds = Annotated[
    Path | None, _option("FILE", "Write every metric after each round to this CSV file.")
]
TaskName = Annotated[
    str | None,
    _option("NAME|FILE", "A campaign's conventions: erisk, erisk-chunks, mentalriskes-2023-2a..."),
]
Tables = Annotated[
    list[Path] | None, _option("FILE", "Write tables in Markdown (.md) or LaTeX (.tex).", "--table")
]
ChunkFiles = Annotated[
    Path | None, _option("DIR/ORG", "Write eRisk's chunk files: ORG_1.txt, ORG_2.txt and so on.")
]


@dataclass(frozen=True)
class LabelFile:
    """The options for reading any table, such as one of labels."""

    columns: Annotated[
        list[str] | None,
        _option("NAME=COLUMN", "Say which column is which, as text=contenido.", "--column"),
    ] = None
    date_order: Annotated[
        str | None,
        _option("ORDER", "day-first, month-first or year-first, where the dates do not tell."),
    ] = None
    encoding: Annotated[
        str | None, _option("NAME", "The tables' encoding, such as cp1252, if it is misjudged.")
    ] = None

    def options(self, task: "Task | None" = None) -> "ReadOptions":
        from earlyrisk.readers.options import ReadOptions

        pairs = [pair.partition("=") for pair in self.columns or []]
        columns = {name.strip().lower(): column.strip() for name, _, column in pairs}
        if len(columns) < len(pairs) or not all(equals for _, equals, _ in pairs):
            raise InputError("Give --column once for each name, as in --column text=contenido.")
        return ReadOptions(
            columns=columns, date_order=self.date_order, encoding=self.encoding, task=task
        )


@dataclass(frozen=True)
class Files(LabelFile):
    """The options for reading posts."""

    timezone: Timezone = None
    sheet: Annotated[str | None, _option("NAME", "A workbook's sheet of posts.")] = None
    author: Annotated[
        list[str] | None, _option("NAME", "Whose words to read in a chat or a dump.")
    ] = None
    authors: Annotated[Path | None, _option("FILE", "The same, from a file of names.")] = None
    all_authors: Annotated[
        bool, Option("--all-authors", help="Read everyone in a chat or a dump as a subject.")
    ] = False

    def options(self, task: "Task | None" = None) -> "ReadOptions":
        from earlyrisk.readers.table.encoding import as_utf8

        options = super().options(task)
        listed = as_utf8(self.authors, self.encoding).decode().splitlines() if self.authors else []
        return replace(
            options,
            timezone=self.timezone,
            sheet=self.sheet,
            authors=tuple(filter(None, map(str.strip, [*(self.author or []), *listed]))),
            all_authors=self.all_authors,
        )


@dataclass(frozen=True)
class Target:
    """The options that say what the labels mean."""

    target: Annotated[
        str | None, _option("COLUMNS", "The column of labels, if not 'label'; or several, as A,B.")
    ] = None
    positive: Annotated[str | None, _option("A,B", "The classes or levels that alert.")] = None
    levels: Annotated[str | None, _option("A,B,C", "Ordered levels, lowest first.")] = None
    kind: Annotated[
        str | None, _option("NAME", "classes, levels or labels, if the values suggest another.")
    ] = None
    cutoff: Annotated[
        float | None, _option("SCORE", "The target is a score, and this or more is at risk.")
    ] = None
    range: Annotated[
        str | None, _option("LOW-HIGH", "With --cutoff: a score outside this counts as missing.")
    ] = None
    window: Annotated[
        str | None, _option("SPAN", "Read only so far back from each label's date, as 14d.")
    ] = None

    def options(self, known: tuple[str, ...] = (), kind: str | None = None) -> "LabelOptions":
        from earlyrisk.data.columns.label_options import LabelOptions

        return LabelOptions(**vars(replace(self, kind=self.kind or kind)), known=known)

    def options_like(self, cohort: "er.Cohort") -> "LabelOptions":
        """Return the options that read another cohort's labels as this cohort's classes."""
        target = cohort.labels.target
        return self.options(target.classes, target.kind) if target.has_classes else self.options()


@dataclass(frozen=True)
class Release:
    """The options for a campaign's conventions, and for releasing posts in chunks."""

    task: TaskName = None
    chunks: Annotated[
        int | None, _option("N", "Release each timeline in N chunks, as eRisk 2018 did with 10.")
    ] = None
    close_below: Annotated[
        float | None, _option("SCORE", "With --chunks, a score under this is a final negative.")
    ] = None

    def chosen_task(self) -> "Task | None":
        from earlyrisk.metrics.tasks.catalogue import find_task

        return None if self.task is None else find_task(self.task)

    def chosen(self) -> "er.Chunks | None":
        """Return the chunks that --chunks or the task asks for, if any."""
        task = self.chosen_task()
        count = task.chunks if task and self.chunks is None else self.chunks
        if count is None and self.close_below is not None:
            raise InputError("--close-below goes with --chunks. Give that too.")
        return None if count is None else er.Chunks(count, self.close_below)


@dataclass(frozen=True)
class Training:
    """The options for models, their policy and their encoder."""

    use: Annotated[
        str | None, _option("A,B", "Of text, images and behaviour, if not all that there are.")
    ] = None
    policy: Annotated[
        str | None, _option("NAME", f"One of: {POLICIES}. By default, the model's own.")
    ] = None
    optimize: Annotated[
        str | None,
        _option("METRIC", "Tune a threshold for macro-f1, f1, f-latency, or erde5, erde30..."),
    ] = None
    max_false_alerts: Annotated[
        float | None,
        _option("SHARE", "Set a threshold to alert about this share of controls at most."),
    ] = None
    threshold: Annotated[float | None, _option("SCORE", "Fix the threshold.")] = None
    least_k: Annotated[int | None, _option("K", "Fix the first post that may alert.")] = None
    consecutive: Annotated[
        int | None, _option("N", "Fix how many rounds in a row must reach the threshold.")
    ] = None
    settings: Annotated[
        list[str] | None,
        _option("KEY=VALUE", "A model's setting; MODEL.KEY for one of several.", "--set"),
    ] = None
    encoder: Encoder = None
    prompt: Prompt = ""
    cache: Cache = None
    seed: Seed = 0

    def models(self, names: list[str]) -> list["er.Model"]:
        """Return the models of these names, with the settings of --set."""
        from earlyrisk.models.registry import find_model
        from earlyrisk.models.settings import configured

        pairs = dict(setting.partition("=")[::2] for setting in self.settings or [])
        return configured([find_model(name.strip()) for name in names], pairs)

    def chosen_encoder(self) -> "er.Encoder":
        return er.Encoder(self.encoder, prompt=self.prompt, cache=self.cache)

    def chosen_policy(self) -> "str | Policy | None":
        threshold = er.Threshold(
            threshold=self.threshold,
            least_k=self.least_k,
            consecutive=self.consecutive,
            optimize=self.optimize,
            max_false_alerts=self.max_false_alerts,
        )
        if threshold == er.Threshold():
            return self.policy
        if self.policy not in (None, threshold.name):
            raise InputError(
                f"--policy {self.policy} has no threshold to tune or fix. Leave out either."
            )
        return threshold


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass as one argument. Typer sees its fields as options."""
    parameters = inspect.signature(command).parameters
    groups = {
        name: inspect.signature(parameter.annotation).parameters
        for name, parameter in parameters.items()
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation)
    }

    @functools.wraps(command)
    def flat(**values: Any) -> None:
        for name, fields in groups.items():
            values[name] = parameters[name].annotation(**{key: values.pop(key) for key in fields})
        command(**values)

    spread = [
        field.replace(kind=field.KEYWORD_ONLY)
        for name, parameter in parameters.items()
        for field in groups.get(name, {name: parameter}).values()
    ]
    vars(flat)["__signature__"] = inspect.Signature(spread)
    flat.__annotations__ = {field.name: field.annotation for field in spread}
    return flat
