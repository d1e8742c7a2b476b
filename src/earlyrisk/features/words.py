"""Each post's words in order, known by their hashes, so that a detector stores no words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from earlyrisk._utils.arrays import Ints
from earlyrisk.features.batch import Extractor
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.terms import HASHES, hash_spans, hash_strings

_WORD = r"[\p{L}\p{M}\p{N}--\p{Han}]+|\p{Han}"
#: Puts ASCII in lower case, and 0 for whatever parts words.
_WORD_BYTES = bytes(byte * (byte > 127 or chr(byte).isalnum()) for byte in range(256)).lower()
_BYTES_AT_ONCE = 250_000  # so that the arrays stay in the processor's cache


def split_words(texts: pl.Series) -> pl.Series:
    """Return a list for each text: lower case, no punctuation, Chinese a character at a time."""
    plain = texts.str.normalize("NFKC").str.to_lowercase().str.replace_many(["'", "’"], [""])
    return plain.str.extract_all(_WORD)


def hash_words(words: Iterable[str]) -> Ints:
    """Return the hashes that `count_terms` gives the same words."""
    return _unsigned(hash_strings(words))


def hash_word_lists(lists: Sequence[Sequence[str]]) -> pl.Series:
    """Return a list of hashes for each list of words."""
    lengths = np.fromiter(map(len, lists), np.int64)
    return _lists(hash_words(chain.from_iterable(lists)), lengths)


@dataclass(frozen=True)
class Words(Extractor[pl.Series]):
    """A list of hashes for each post: `hash_words` of `split_words`, worked out on bytes."""

    def __call__(self, posts: pl.DataFrame, encoder: Encoder) -> pl.Series:
        if posts.is_empty():
            return pl.Series("text", [], pl.List(pl.Int32))
        texts = _spaced(posts["text"])
        text = texts.str.join(" ").cast(pl.Binary).item()
        ends = (texts.str.len_bytes().to_numpy().astype(np.int64) + 1).cumsum()
        hashes, counts, start = [], [], 0
        for piece in np.split(ends, np.flatnonzero(np.diff(ends // _BYTES_AT_ONCE)) + 1):
            found, places = _hashed(text[start : piece[-1]])
            hashes.append(found)
            counts.append(np.diff(places.searchsorted(piece - start), prepend=0))
            start = piece[-1]
        return _lists(np.hstack(hashes), np.hstack(counts))


def _spaced(texts: pl.Series) -> pl.Series:
    """Return texts without apostrophes, in which only ASCII characters part the words."""
    plain = texts.str.replace_all("['’]", "").str.replace_all("[‘“”–—]", " ")
    others = (plain.str.len_bytes() != plain.str.len_chars()).arg_true()
    return plain.scatter(others, split_words(texts[others]).list.join(" "))


def _hashed(text: bytes) -> tuple[Ints, Ints]:
    """Return each word's hash, and the place where it starts."""
    text = text.translate(_WORD_BYTES)
    in_word = np.frombuffer(b"\0" + text + b"\0", np.uint8) > 0
    edges = np.flatnonzero(in_word[1:] != in_word[:-1])
    starts = edges[::2].copy()
    return _unsigned(hash_spans(text, starts, edges[1::2] - starts)), starts


def _unsigned(signed: Ints) -> Ints:
    hashes = np.abs(signed).view(np.uint32)
    hashes[hashes >= HASHES] -= HASHES  # a quicker modulo
    return hashes.view(np.int32)


def _lists(values: Ints, lengths: Ints) -> pl.Series:
    spans = pl.DataFrame({"start": lengths.cumsum() - lengths, "length": lengths})
    whole = pl.lit(pl.Series(values).implode()).first()
    return spans.select(text=whole.list.slice("start", "length")).to_series()


def count_words(words: pl.Series) -> csr_array:
    """Return what `Words` gave as counts, with a row for each post and a column for each hash.

    A row has an entry for each use of a word, in the order written.
    """
    hashes = words.explode().drop_nulls().to_numpy()
    starts = np.append(0, words.list.len().to_numpy().cumsum()).astype(np.int32)
    return csr_array((np.ones(len(hashes), np.float32), hashes, starts), (len(words), HASHES))
