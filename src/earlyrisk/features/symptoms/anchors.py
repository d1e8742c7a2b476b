"""Read the anchor sentences of each symptom, from the built-in lists or a user's file."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from earlyrisk._utils.errors import InputError, counted, examples
from earlyrisk._utils.files import PathLike
from earlyrisk.readers.toml import read_toml

#: The condition that stands for every symptom.
ALL = "all"
LANGUAGES = ("en", "es", "zh")

_CONTRASTS, _WITH_BUILT_IN = "contrasts", "built_in_contrasts"
#: A symptom's name heads a column in the output, so these names are not free for one.
_RESERVED_NAMES = (
    *(ALL, "subject", "k", "posts", "overall"),
    *("peak", "peak_k", "strongest", "urgent"),
)
_MOST_SYMPTOMS, _MOST_SENTENCES = 200, 5000
_ADVICE = "Start from what `earlyrisk symptoms --print-anchors en` prints."


@dataclass(frozen=True)
class Symptom:
    """A symptom, the condition that it belongs to, and sentences that express it."""

    name: str
    condition: str
    sentences: tuple[str, ...]


@dataclass(frozen=True)
class Anchors:
    """The symptoms to look for, and sentences to contrast them with."""

    symptoms: tuple[Symptom, ...]
    #: Sentences that are easily mistaken for a symptom, and ordinary ones.
    contrasts: tuple[str, ...]
    #: The sentence model knows the built-in symptoms, but not those of a user's file.
    is_users_own: bool = False


def read_anchors(path: PathLike | None = None, condition: str | Sequence[str] = ALL) -> Anchors:
    """Return a file's anchors, or the built-in ones. `condition` names which to keep.

    It may name conditions and single symptoms, in a list or separated by commas.
    """
    anchors = _from_file(Path(path)) if path else _built_in()
    named = (condition if isinstance(condition, str) else ",".join(condition)).split(",")
    wanted = {name.strip().casefold() for name in named} - {""} or {ALL}
    known = [ALL, *(symptom.condition for symptom in anchors.symptoms)]
    known += [symptom.name for symptom in anchors.symptoms]
    if unknown := sorted(wanted - {name.casefold() for name in known}):
        raise InputError(
            f"There is no condition or symptom {examples(unknown)}. "
            f"Choose from: {', '.join(dict.fromkeys(known))}."
        )
    kept = (
        symptom
        for symptom in anchors.symptoms
        if wanted & {ALL, symptom.condition.casefold(), symptom.name.casefold()}
    )
    return Anchors(tuple(kept), anchors.contrasts, is_users_own=bool(path))


def built_in_list(language: str) -> str:
    """Return the built-in anchors of one language, as TOML."""
    if language not in LANGUAGES:
        raise InputError(f"There are no anchors in {language!r}. Use: {', '.join(LANGUAGES)}.")
    return (files("earlyrisk.features.symptoms") / "lists" / f"{language}.toml").read_text("utf-8")


@cache
def _built_in() -> Anchors:
    """Join the anchors of all languages, as the encoder is multilingual and people mix them."""
    lists = [_parse(language, tomllib.loads(built_in_list(language))) for language in LANGUAGES]
    symptoms = (
        Symptom(
            versions[0].name,
            versions[0].condition,
            sum((symptom.sentences for symptom in versions), ()),
        )
        for versions in zip(*(anchors.symptoms for anchors in lists), strict=True)
    )
    return Anchors(tuple(symptoms), sum((anchors.contrasts for anchors in lists), ()))


def _from_file(path: Path) -> Anchors:
    tables = read_toml(path, "anchors", _ADVICE)
    if not isinstance(with_built_in := tables.pop(_WITH_BUILT_IN, True), bool):
        raise InputError(f"{path}: write {_WITH_BUILT_IN} = true or false, without quotes.")
    own = _parse(str(path), tables)
    # With only a few contrasts, ordinary sentences would seem similar to every symptom.
    contrasts = own.contrasts + (_built_in().contrasts if with_built_in else ())
    return Anchors(own.symptoms, tuple(dict.fromkeys(contrasts)))


def _parse(source: str, tables: dict[str, Any]) -> Anchors:
    """Read anchors from TOML, in which a table is a condition and a list is a symptom.

    A list outside any table is a condition with that one symptom.
    """
    symptoms: dict[str, Symptom] = {}
    contrasts: tuple[str, ...] = ()
    for condition, table in tables.items():
        for name, listed in (table if isinstance(table, dict) else {condition: table}).items():
            sentences = _sentences(source, name, listed)
            if condition.casefold() == _CONTRASTS:
                contrasts += sentences
            elif fault := _fault(name, sentences, name.casefold() in symptoms):
                raise InputError(f"{source}: the symptom {examples([name])} {fault}.")
            else:
                symptoms[name.casefold()] = Symptom(name, condition, sentences)
    if not symptoms:
        raise InputError(f"{source}: this lists no symptom. {_ADVICE}")
    count = len(contrasts) + sum(len(symptom.sentences) for symptom in symptoms.values())
    if len(symptoms) > _MOST_SYMPTOMS or count > _MOST_SENTENCES:
        raise InputError(
            f"{source}: this has {counted(len(symptoms), 'symptom')} and "
            f"{counted(count, 'sentence')}. Keep to {_MOST_SYMPTOMS} and {_MOST_SENTENCES:,}."
        )
    return Anchors(tuple(symptoms.values()), contrasts)


def _sentences(source: str, name: str, listed: Any) -> tuple[str, ...]:
    if name == _WITH_BUILT_IN:
        raise InputError(f"{source}: {name} lies within a table. Move it to the top of the file.")
    listed = listed if isinstance(listed, list) else [listed]
    if not all(isinstance(sentence, str) for sentence in listed):
        raise InputError(
            f'{source}: {examples([name])} is not a list of sentences, such as ["One.", "Two."]. '
            f"{_ADVICE}"
        )
    return tuple(filter(None, (" ".join(sentence.split()) for sentence in listed)))


def _fault(name: str, sentences: tuple[str, ...], is_repeated: bool) -> str:
    """Return what is wrong with a symptom, as the end of a sentence, or "" if nothing is."""
    if name.casefold() == _CONTRASTS:
        return f"lies within a condition. Put the line [{_CONTRASTS}] above it"
    if is_repeated:
        return "is listed twice. Join the lists, or rename one"
    if name.casefold() in _RESERVED_NAMES:
        return f"has a name that is taken, as are {', '.join(_RESERVED_NAMES)}. Rename it"
    if not re.fullmatch(r"\w[\w -]{0,59}", name):
        return "cannot head a column. Name it with up to 60 letters, digits, spaces, _ or -"
    return "" if sentences else "has no sentence. Add some, or delete it"
