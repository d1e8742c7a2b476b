"""Texts in, embeddings out."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Protocol, Self

import numpy as np

from earlyrisk._utils.arrays import Floats
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike
from earlyrisk._utils.imports import require
from earlyrisk._utils.progress import progress
from earlyrisk.features.encoder import source, store
from earlyrisk.features.encoder.cache import Cache, EmbeddingCache
from earlyrisk.features.encoder.recipe import read_recipe
from earlyrisk.features.sentences import cut

# SECTION: The general path: sentence-transformers itself, for models outside the BERT family.


class TorchBackend:
    def __init__(self, folder: Path) -> None:
        require("torch", "An encoder outside the BERT family", "sentence_transformers")
        from sentence_transformers import SentenceTransformer

        self._model = SentenceTransformer(str(folder), local_files_only=True)
        self._prompt: str = self._model.prompts.get(self._model.default_prompt_name) or ""
        self.max_tokens: int = self._model.max_seq_length
        self.width: int = self._model.get_embedding_dimension()

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        prompted = [self._prompt + text for text in texts]
        return list(self._model.tokenizer(prompted, truncation=False, verbose=False)["input_ids"])

    def embed(
        self, texts: list[str], tokens: list[list[int]], report: Callable[[int], None]
    ) -> Floats:
        embeddings = np.asarray(self._model.encode(texts, show_progress_bar=False), np.float32)
        report(len(texts))
        return embeddings


# SECTION: Texts in, embeddings out.


DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

#: Texts tokenised, and written to the cache, at a time.
_BLOCK = 8192


class Backend(Protocol):
    max_tokens: int
    width: int

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        """Return each text's token ids, special ones included, however many they are."""

    def embed(
        self, texts: list[str], tokens: list[list[int]], report: Callable[[int], None]
    ) -> Floats:
        """Embed texts that fit, and report how many are done as the work goes."""


class Encoder:
    """A sentence-transformers model, from the hub or a folder. It is loaded at first use.

    The default is multilingual. `cache` is a folder that keeps embeddings between runs. A folder
    that `download` made stands for the default, and serves picture encoders from then on.
    """

    def __init__(
        self,
        name: PathLike | None = None,
        *,
        revision: str | None = None,
        cache: PathLike | None = None,
    ) -> None:
        if name and store.is_store(name):
            store.use(name)
            name = None
        name = name or DEFAULT_ENCODER
        self.name = str(Path(name).resolve() if Path(name).is_dir() else name)
        self._asked_revision = revision
        #: Picture encoders keep their vectors there too.
        self.cache_folder = cache

    @classmethod
    def recorded(
        cls,
        name: str,
        fingerprint: str,
        revision: str | None,
        *,
        given: PathLike | None,
        cache: PathLike | None,
    ) -> Self:
        """Find the encoder of a saved detector. `given` is where the user says that it is."""
        if given and not store.is_store(given):
            return cls(given, cache=cache)
        if given:
            store.use(given)
        if copy := store.find_copy(fingerprint):
            return cls(copy.name, revision=copy.commit, cache=cache)
        latest = cls(name, cache=cache)
        # The model may have changed on the hub since.
        if revision and (source.find(name, revision) or latest.fingerprint != fingerprint):
            return cls(name, revision=revision, cache=cache)
        return latest

    @property
    def revision(self) -> str | None:
        """The model's commit on the hub, or None for a folder."""
        return None if self._folder == Path(self.name) else self._folder.name

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 hash of the model's weights, vocabulary and configuration."""
        with self._loading():
            return source.fingerprint(self._folder)

    def encode(self, texts: Iterable[str]) -> Floats:
        """Return a float32 array with one row a text. Equal texts are encoded once.

        A text past the model's limit is cut in pieces, and gets their mean, weighted by length.
        """
        if isinstance(texts, str):
            raise InputError("encode takes a list of texts. For one text, pass [text].")
        first_row: dict[str, int] = {}
        origin = np.array([first_row.setdefault(text, row) for row, text in enumerate(texts)])
        if not first_row:
            return np.empty((0, self._backend.width), np.float32)
        distinct, rows = list(first_row), list(first_row.values())
        with progress("Encoding", len(distinct)) as report:
            for start in range(0, len(distinct), _BLOCK):
                block = self._recall_or_embed(distinct[start : start + _BLOCK], report)
                if start == 0:
                    embeddings = np.empty((len(origin), block.shape[1]), np.float32)
                embeddings[rows[start : start + _BLOCK]] = block
        repeats = np.flatnonzero(origin != np.arange(len(origin)))
        embeddings[repeats] = embeddings[origin[repeats]]
        return embeddings

    def _recall_or_embed(self, texts: list[str], report: Callable[[int], None]) -> Floats:
        if self.cache is None:
            return self._embed(texts, report)
        known = self.cache.get(texts)
        report(len(known))
        if missing := [text for text in texts if text not in known]:
            fresh = dict(zip(missing, self._embed(missing, report), strict=True))
            self.cache.put(fresh)
            known |= fresh
        return np.stack([known[text] for text in texts])

    def _embed(self, texts: list[str], report: Callable[[int], None]) -> Floats:
        backend = self._backend
        pieces, tokens, owners = self._pieces_that_fit(texts)
        embeddings = backend.embed(pieces, tokens, report)
        report(len(texts) - len(pieces))
        lengths = np.array([len(ids) for ids in tokens])
        shares = lengths / np.bincount(owners, lengths)[owners]
        means = np.zeros((len(texts), backend.width), np.float32)
        np.add.at(means, owners, embeddings * shares[:, None].astype(np.float32))
        return means

    def _pieces_that_fit(self, texts: list[str]) -> tuple[list[str], list[list[int]], list[int]]:
        """Return pieces within the model's limit, their tokens, and the text that each is from."""
        limit = self._backend.max_tokens
        pieces, tokens, owners = [], [], []
        waiting = list(enumerate(texts))
        while waiting:
            tried, waiting = waiting, []
            tokenized = self._backend.tokenize([piece for _, piece in tried])
            for (owner, piece), ids in zip(tried, tokenized, strict=True):
                if len(ids) > limit and len(piece) > 1:
                    waiting += [(owner, part) for part in cut(piece, -(-len(ids) // limit))]
                else:
                    pieces.append(piece)
                    tokens.append(ids[:limit])
                    owners.append(owner)
        return pieces, tokens, owners

    @cached_property
    def _folder(self) -> Path:
        return source.locate(self.name, self._asked_revision)

    @cached_property
    def cache(self) -> Cache | None:
        folder = self.cache_folder
        return None if folder is None else EmbeddingCache(Path(folder), self.fingerprint)

    @cached_property
    def _backend(self) -> Backend:
        from earlyrisk.features.encoder.int8 import Int8Backend

        fingerprint = self.fingerprint
        with self._loading():
            recipe = read_recipe(self._folder)
            return Int8Backend(recipe, fingerprint) if recipe else TorchBackend(self._folder)

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # tokenizers raises nothing narrower
            raise InputError(
                f"The encoder {self.name} cannot be loaded ({error}). Check that its files are "
                "whole, or get them afresh."
            ) from error
