"""Remove given names and their parts, but not the ordinary words that they may also be."""

import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from importlib.resources import files
from itertools import combinations
from typing import Self

import polars as pl

#: Lists of ordinary words, by which contacts may also be called.
_LISTS = tomllib.loads(
    (files("earlyrisk.data.redaction") / "words.toml").read_text(encoding="utf-8")
)
WORDS = {name: frozenset(words.split()) for name, words in _LISTS.items()}


_TITLES = ["先生", "小姐", "女士", "太太", "老师", "老師", "医生", "醫生", "同学", "同學", "阿姨"]
_TITLES += ["经理", "經理", "哥", "姐"]
_LONGEST_FIRST = sorted(WORDS["chinese"], key=lambda word: (-len(word), word))


_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}ー]"
_LETTER = rf"[\p{{L}}--{_UNSPACED}]"
WORD = rf"{_LETTER}[{_LETTER}\p{{M}}--\p{{Variation_Selector}}]*|[0-9]+"
#: A word and what follows it up to the next word. Joined again, the tokens give the whole text.
_TOKEN = rf"(?:{WORD})[^{_LETTER}0-9]*|[^{_LETTER}0-9]+"
_PLACEHOLDERS = ["name", "user", "email", "phone", "card", "link"]
_LONGEST_PHRASE = 6


@dataclass(frozen=True, eq=False)
class Names:
    """The names to remove from texts. Words and phrases are in lower case, without accents."""

    #: Every word of a name.
    parts: pl.Series
    #: The words that are removed wherever they stand, because they are not ordinary words.
    rare: pl.Series
    #: Several words of one name, with spaces between.
    phrases: pl.Series
    #: Names in scripts without spaces, the longest first.
    unspaced: list[str]
    #: Ordinary words, such as Hope, which are removed only where they are written as names.
    ordinary: frozenset[str]

    @classmethod
    def of(cls, names: Collection[str], common: Collection[str] = ()) -> Self:
        ordinary = WORDS["ordinary"].union(common)
        written = pl.Series(list(names), dtype=pl.String).drop_nulls().str.normalize("NFKC")
        spellings = words_of(written)
        parts = {word for words in spellings.to_list() for word in words}
        phrases = {phrase for words in spellings.to_list() for phrase in _phrases(words)}
        rare = parts | {joined for phrase in phrases if len(joined := phrase.replace(" ", "")) > 7}
        rare = {word for word in rare if not _is_small(word)} - ordinary
        rare |= {word + word[-1] * more for word in rare for more in (2, 3, 4)}  # As in Anaaa.
        runs = pl.concat([written, written.str.replace_all(" ", "")]).str.extract_all(
            f"{_UNSPACED}+"
        )
        unspaced = {
            form for run in runs.explode().drop_nulls().unique() for form in _unspaced_forms(run)
        }
        return cls(
            parts=pl.Series(list(parts), dtype=pl.String),
            rare=pl.Series(list(rare), dtype=pl.String),
            phrases=pl.Series(list(phrases), dtype=pl.String),
            unspaced=sorted(unspaced, key=lambda form: (-len(form), form)),
            ordinary=ordinary,
        )

    def removed_from(self, texts: pl.Series) -> pl.Series:
        """Put [name] in the place of each name."""
        if self.unspaced:
            texts = texts.str.replace_many(self.unspaced, ["[name]"], leftmost=True)
        if self.parts.is_empty():
            return texts
        split = texts.str.extract_all(_TOKEN).to_frame("token").with_row_index("row")
        tokens = split.explode("token").drop_nulls()
        kinds = self._kinds(tokens["token"].unique())
        rows = tokens.filter(_among("token", kinds.filter("suspect")["token"]))["row"].unique()
        tokens = tokens.filter(_among("row", rows)).join(kinds, "token", maintain_order="left")
        tokens = tokens.with_columns(hit=(_is_name() | self._in_phrase(tokens)) & ~_is_spared())
        tokens = tokens.filter(_among("row", tokens.filter("hit")["row"].unique()))
        # The words of one name share a placeholder.
        goes_on = pl.col("tail").str.contains(r"^[ _.'’-]?$") & _beside("hit", 1, False)
        token = (
            pl.when(~pl.col("hit"))
            .then("token")
            .when(goes_on)
            .then(pl.lit(""))
            .otherwise("[name]" + pl.col("tail"))
        )
        changed = tokens.with_columns(token).group_by("row").agg("token").sort("row")
        return texts.clone().scatter(changed["row"], changed["token"].list.join(""))

    def _kinds(self, tokens: pl.Series) -> pl.DataFrame:
        """Describe each distinct token by what does not depend on its neighbours."""
        words = tokens.str.extract(f"^(?:{WORD})", 0).fill_null("")
        word, key = pl.col("word"), pl.col("key")
        capital, part = word.str.contains(r"^\p{Lu}"), _among("key", self.parts)
        as_plural = capital & key.str.strip_suffix("s").is_in(self.rare.implode())  # Anas book
        is_listed = _among("key", WORDS["small"] | self.ordinary)
        kinds = pl.DataFrame({"token": tokens, "word": words, "key": folded(words)}).with_columns(
            tail=pl.col("token").str.strip_prefix(word),
            part=part,
            capital=capital,
            upper=word.str.contains(r"^\p{Lu}+$"),
            rare=_among("key", self.rare) | (as_plural & ~is_listed),
            ordinary=part & _among("key", self.ordinary),
            small=part & _among("key", WORDS["small"]),
        )
        suspect = pl.any_horizontal("rare", "ordinary", pl.col("small") & capital)
        return kinds.with_columns(suspect=suspect)

    def _in_phrase(self, tokens: pl.DataFrame) -> pl.Series:
        """Flag the tokens that are part of a name of several words."""
        joined = pl.col("tail").str.contains(r"^(?:[\s_.'’-]?|\. )$") & _beside("part", 1, False)
        joins, keys = tokens.select(pl.col("part") & joined).to_series(), tokens["key"]
        found = pl.repeat(False, len(tokens), eager=True)
        ends = joins.arg_true()
        phrases = keys[ends]
        for length in range(2, _LONGEST_PHRASE + 1):
            ends += 1
            phrases = phrases + " " + keys[ends]
            matched = ends.filter(phrases.is_in(self.phrases.implode()))
            for back in range(length):
                found.scatter(matched - back, True)
            ends, phrases = ends.filter(joins[ends]), phrases.filter(joins[ends])
        return found


def words_of(names: pl.Series) -> pl.Series:
    """Split each name into words. TomasRuiz is given both as one word and as two."""
    humps_apart = names.str.replace_all(r"(\p{Ll}{2})(\p{Lu})", "$1 $2")
    return folded(pl.concat([names, humps_apart])).unique().str.extract_all(WORD)


def folded(texts: pl.Series) -> pl.Series:
    """Return the texts in lower case, without accents."""
    plain = texts.str.normalize("NFKD").str.replace_all(r"\p{M}", "").str.to_lowercase()
    return plain.str.replace_many(["ß", "ø", "ł", "ı"], ["ss", "o", "l", "i"])


def _unspaced_forms(run: str) -> set[str]:
    """Return the forms of a name in a script without spaces or capitals, such as Chinese.

    They are the run of characters itself, the names within it, and the usual ways to address them.
    """
    forms = {run}
    for word in _LONGEST_FIRST:
        if len(run) > 3:  # as in 同事王小明
            run = run.removeprefix(word).removesuffix(word)
    forms.add(run)
    if len(run) in (3, 4):
        forms.add(run[-2:])
    if len(run) > 1 and run[0] in WORDS["surnames"] and run not in WORDS["chinese"]:
        forms |= {run[:3], f"老{run[0]}", f"小{run[0]}", *(run[0] + title for title in _TITLES)}
    return {form for form in forms if len(form) > 1} - WORDS["chinese"]


def _is_name() -> pl.Expr:
    """Flag the words that are names by themselves, judged by capitals and neighbours."""
    opens = _beside("tail", -1, "\n").str.contains(r"[.!?…¿¡\n。！？]")
    opens |= _beside("word", -1, "") == ""
    shouted = pl.col("upper") & (_beside("upper", -1, False) | _beside("upper", 1, False))
    capital = pl.col("capital") & ~shouted
    leads_on = (pl.col("tail") == " ") & _beside("key", 1, "").is_in(list(WORDS["followers"]))
    as_ordinary = pl.col("ordinary") & ((capital & ~(opens & leads_on)) | _ends_in("s"))
    return pl.col("rare") | as_ordinary | (pl.col("small") & capital & ~opens)


def _is_spared() -> pl.Expr:
    """Flag the words that must stay: placeholders, and the "don" of "don't"."""
    bracketed = _beside("tail", -1, "").str.ends_with("[") & pl.col("tail").str.starts_with("]")
    return (bracketed & _among("word", _PLACEHOLDERS)) | _ends_in("t")


def _ends_in(letter: str) -> pl.Expr:
    return _among("tail", ["'", "’"]) & (_beside("key", 1, "") == letter)


def _beside(column: str, offset: int, at_edge: str | bool) -> pl.Expr:
    """Return the value of a neighbouring token in the same text, or `at_edge` if there is none."""
    is_same_text = pl.col("row").shift(-offset) == pl.col("row")
    return pl.when(is_same_text).then(pl.col(column).shift(-offset)).otherwise(pl.lit(at_edge))


def _among(column: str, values: pl.Series | Collection[str]) -> pl.Expr:
    return pl.col(column).is_in(values.implode() if isinstance(values, pl.Series) else list(values))


def _phrases(words: list[str]) -> Iterator[str]:
    """Yield the whole name, and its parts that neither begin nor end with a small word."""
    if len(words) > 1 and not all(map(_is_small, words)):
        yield " ".join(words)
    weighty = [place for place, word in enumerate(words[:_LONGEST_PHRASE]) if not _is_small(word)]
    for first, last in combinations(weighty, 2):
        yield " ".join(words[first : last + 1])


def _is_small(word: str) -> bool:
    """Tell whether a word is too slight to be a name: an initial, a number, or one like "de"."""
    return len(word) == 1 or word.isdigit() or word in WORDS["small"]
