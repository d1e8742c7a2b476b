"""Fit the table by which the default encoder tells other languages from its own three.

It is a logistic regression on the counts of a text's tokens. Each token's weight is the sum of its
own and its script's, so that a token that training never saw still counts. The table does not
depend on the layers, so it has a command of its own: python -m training.languages TEXT
"""

import sys
import unicodedata
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from random import Random

import numpy as np
from safetensors.numpy import save_file
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder
from tokenizers import Tokenizer

from earlyrisk.features.encoder.default import LANGUAGES, locate_base
from training.network import tokenise
from training.texts import drawn_texts, public_sentences

#: How many sentences of each other language are drawn. More of those that resemble our three.
_DRAWN, _DRAWN_OF_SIMILAR = 5000, 20_000
_SIMILAR = {"cat", "fra", "glg", "ita", "jpn", "por"}
#: The share of each side's texts that is added again in capitals, and as a title.
_CAPITALISED = 0.05
#: The table counts log-odds in steps of this size.
_STEP = 1 / 8
#: Each token leans so far to our languages, which keeps a text with many names on the fast network.
_LEAN = 1 / 8


def write_languages(ours: Sequence[list[int]], folder: Path, path: Path) -> None:
    """Write the table, from our training texts' tokens and the files in `folder`/tatoeba/other."""
    tokenizer = Tokenizer.from_file(str(locate_base(None) / "tokenizer.json"))
    tokenizer.no_padding()
    others = _other_sentences(folder)
    others += _capitalised(others)
    added = _capitalised(tokenizer.decode_batch(list(ours)))
    tokens = [*ours, *(encoding.ids for encoding in tokenizer.encode_batch_fast(added + others))]
    is_other = np.arange(len(tokens)) >= len(tokens) - len(others)

    scripts = np.array(
        [_script(tokenizer.id_to_token(id)) for id in range(tokenizer.get_vocab_size())]
    )
    features = sparse.hstack(
        [sparse.eye(len(scripts)), OneHotEncoder().fit_transform(scripts[:, None])], "csr"
    )
    # Digits, punctuation and emoji say nothing: chat is full of them, and Tatoeba is not.
    features = sparse.diags((scripts != "none").astype(float)) @ features

    ids, ends = np.fromiter(chain(*tokens), int), np.cumsum([0, *map(len, tokens)])
    counts = sparse.csr_matrix((np.ones(len(ids)), ids, ends), (len(tokens), len(scripts)))
    regression = LogisticRegression(C=1, solver="newton-cg", tol=1e-6)
    regression.fit(counts @ features, is_other)

    log_odds = features @ regression.coef_[0] - _LEAN * (scripts != "none")
    log_odds[tokenizer.token_to_id("<s>")] = regression.intercept_[0]  # Every text starts with it.
    save_file({"log_odds": np.rint(log_odds / _STEP).clip(-127, 127).astype(np.int8)}, path)


def _other_sentences(folder: Path) -> list[str]:
    """Draw sentences of the other languages, some of them typed as in a chat."""
    random, drawn = Random(0), []
    for file in sorted(folder.glob("tatoeba/other/*.txt")):
        lines = file.read_text("utf-8").splitlines()
        count = _DRAWN_OF_SIMILAR if file.stem in _SIMILAR else _DRAWN
        drawn += random.sample(lines, min(count, len(lines)))
    return [text.lower() if random.random() < 0.3 else text for text in drawn]


def _capitalised(texts: list[str]) -> list[str]:
    drawn = Random(0).sample(texts, round(_CAPITALISED * len(texts)))
    return [text.upper() for text in drawn] + [text.title() for text in drawn]


def _script(token: str) -> str:
    """Name the script of a token. Latin with letters that Spanish lacks is a script of its own."""
    letters = [letter for letter in token.lower() if letter.isalpha()]
    if not letters or token in ("<s>", "</s>", "<unk>"):
        return "none"
    script = unicodedata.name(letters[-1], "?").split()[0]
    is_ours = all(letter.isascii() or letter in "áéíóúüñ" for letter in letters)
    return "other Latin" if script == "LATIN" and not is_ours else script


if __name__ == "__main__":
    text = Path(sys.argv[1])
    ours = tokenise([drawn.text for drawn in drawn_texts(public_sentences(text))])
    write_languages(ours, text, LANGUAGES)
