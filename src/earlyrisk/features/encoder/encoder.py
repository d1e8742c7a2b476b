"""The text encoder, which turns texts into embeddings."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Protocol, Self

import numpy as np

from earlyrisk._utils.arrays import Floats
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike
from earlyrisk._utils.imports import require
from earlyrisk._utils.progress import progress
from earlyrisk.features.encoder.bert_config import read_bert_config
from earlyrisk.features.encoder.cache import Cache, EmbeddingCache
from earlyrisk.features.encoder.model_files import find_local, locate, model_fingerprint
from earlyrisk.features.encoder.models_folder import available_models, is_models_folder
from earlyrisk.features.sentences import split_evenly

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

#: How many texts are tokenised, encoded and written to the cache at a time.
_BLOCK = 8192


class Encoder:
    """A pretrained sentence-transformers model that turns texts into embeddings.

    The model is loaded at first use, and downloaded then if it is not on this machine. Models of
    the BERT family run in 8-bit integers without torch. Others need the extra ``torch``.

    Parameters
    ----------
    name : str or path, optional
        A model's name on the Hugging Face hub, or its folder. The default is
        ``sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2``, which is multilingual.
        A folder that `download` made stands for the default model, and a detector with this
        encoder looks there for its picture encoder too.
    revision : str, optional
        A branch, tag or commit of the model on the hub. The default is the latest.
    cache : str or path, optional
        A folder that keeps the embeddings of texts and pictures between runs. Embeddings can be
        turned back into text, so treat it as personal data. Without it, none are written.

    Attributes
    ----------
    name : str
        The model's name on the hub, or the absolute path of its folder.
    cache_folder : str, path or None
        The folder that was given as `cache`.
    models_folder : Path or None
        The folder that `download` made, if one was given as `name`.

    Examples
    --------
    >>> import earlyrisk as er
    >>> encoder = er.Encoder(cache="cache/")
    >>> encoder.encode(["no puedo dormir", "I can't sleep"]).shape
    (2, 384)

    Pass it as `encoder` to reuse the cached embeddings in training or evaluation.

    >>> detector = er.Detector(encoder=encoder)
    """

    def __init__(
        self,
        name: PathLike | None = None,
        *,
        revision: str | None = None,
        cache: PathLike | None = None,
    ) -> None:
        self.models_folder: Path | None = None
        if name and is_models_folder(name):
            self.models_folder, name = Path(name).resolve(), None
        name = name or DEFAULT_ENCODER
        self.name = str(Path(name).resolve() if Path(name).is_dir() else name)
        self.cache_folder = cache
        self._requested_revision = revision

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
        """Find the encoder that a saved detector records by name, fingerprint and revision.

        `given` is where the user says that it is: a name, a model's folder or a models folder.
        """
        if given and not is_models_folder(given):
            return cls(given, cache=cache)
        models_folder = Path(given).resolve() if given else None
        for model, _ in available_models(models_folder):
            if model.fingerprint == fingerprint:
                return cls(model.name, revision=model.commit, cache=cache)._within(models_folder)
        latest = cls(name, cache=cache)._within(models_folder)
        # Take the recorded commit if it is on this machine, or if the model has changed since.
        if revision and (
            find_local(name, revision, models_folder) or latest.fingerprint != fingerprint
        ):
            return cls(name, revision=revision, cache=cache)._within(models_folder)
        return latest

    @property
    def revision(self) -> str | None:
        """The model's commit on the hub, or None if the model was given as a folder."""
        return None if self._folder == Path(self.name) else self._folder.name

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 hash of the model's weights, vocabulary and configuration."""
        with self._explaining_load_errors():
            return model_fingerprint(self._folder)

    @cached_property
    def cache(self) -> Cache | None:
        """This model's embeddings in `cache_folder`, or None if there is no such folder."""
        folder = self.cache_folder
        return None if folder is None else EmbeddingCache(Path(folder), self.fingerprint)

    def without_cache(self) -> Self:
        """Return a copy that encodes every text and picture afresh."""
        uncached = copy(self)
        uncached.cache_folder = uncached.cache = None
        return uncached

    def encode(self, texts: Iterable[str]) -> Floats:
        """Return the embedding of each text.

        Equal texts are encoded once. Nothing is truncated: a text that is too long for the model
        is cut in pieces, and gets the mean of their embeddings, weighted by their lengths.

        Parameters
        ----------
        texts : iterable of str
            The texts. For a single text, pass ``[text]``.

        Returns
        -------
        ndarray of shape (n_texts, n_dimensions)
            A float32 row for each text.

        Examples
        --------
        >>> import earlyrisk as er
        >>> embeddings = er.Encoder().encode(["no puedo dormir"])
        >>> embeddings.shape, embeddings.dtype
        ((1, 384), dtype('float32'))
        """
        if isinstance(texts, str):
            raise InputError("encode takes a list of texts. For one text, pass [text].")
        first_row: dict[str, int] = {}
        originals = np.array([first_row.setdefault(text, row) for row, text in enumerate(texts)])
        if not first_row:
            return np.empty((0, self._backend.width), np.float32)
        distinct, rows = list(first_row), list(first_row.values())
        with progress("Encoding", len(distinct)) as report:
            for start in range(0, len(distinct), _BLOCK):
                block = self._embed_with_cache(distinct[start : start + _BLOCK], report)
                # Take the width from the first block, so that a full cache never loads the model.
                if start == 0:
                    embeddings = np.empty((len(originals), block.shape[1]), np.float32)
                embeddings[rows[start : start + _BLOCK]] = block
        repeats = np.flatnonzero(originals != np.arange(len(originals)))
        embeddings[repeats] = embeddings[originals[repeats]]
        return embeddings

    def _within(self, models_folder: Path | None) -> Self:
        """Have this new encoder look for its model in a models folder, and return it."""
        self.models_folder = models_folder
        return self

    def _embed_with_cache(self, texts: list[str], report: Callable[[int], None]) -> Floats:
        if self.cache is None:
            return self._embed(texts, report)
        known = self.cache.get(texts)
        report(len(known))
        if missing := [text for text in texts if text not in known]:
            new = dict(zip(missing, self._embed(missing, report), strict=True))
            self.cache.put(new)
            known |= new
        return np.stack([known[text] for text in texts])

    def _embed(self, texts: list[str], report: Callable[[int], None]) -> Floats:
        backend = self._backend
        pieces, tokens, text_of_piece = self._pieces_that_fit(texts)
        embeddings = backend.embed(pieces, tokens, report)
        report(len(texts) - len(pieces))  # The backend counted pieces, but the bar counts texts.
        lengths = np.array([len(ids) for ids in tokens])
        weights = lengths / np.bincount(text_of_piece, lengths)[text_of_piece]
        means = np.zeros((len(texts), backend.width), np.float32)
        np.add.at(means, text_of_piece, embeddings * weights[:, None].astype(np.float32))
        return means

    def _pieces_that_fit(self, texts: list[str]) -> tuple[list[str], list[list[int]], list[int]]:
        """Return pieces within the model's limit, their tokens, and the row of each one's text."""
        limit = self._backend.max_tokens
        pieces, tokens, text_of_piece = [], [], []
        waiting = list(enumerate(texts))
        while waiting:
            current, waiting = waiting, []
            tokenized = self._backend.tokenize([piece for _, piece in current])
            for (row, piece), ids in zip(current, tokenized, strict=True):
                if len(ids) > limit and len(piece) > 1:
                    waiting += [(row, part) for part in split_evenly(piece, ceil(len(ids) / limit))]
                else:
                    pieces.append(piece)
                    tokens.append(ids[:limit])
                    text_of_piece.append(row)
        return pieces, tokens, text_of_piece

    @cached_property
    def _folder(self) -> Path:
        return locate(self.name, self._requested_revision, self.models_folder)

    @cached_property
    def _backend(self) -> "Backend":
        # Older versions of CTranslate2 import torch where it is installed, which takes seconds.
        from earlyrisk.features.encoder.int8 import Int8Backend

        fingerprint = self.fingerprint
        with self._explaining_load_errors():
            bert = read_bert_config(self._folder)
            return Int8Backend(bert, fingerprint) if bert else TorchBackend(self._folder)

    @contextmanager
    def _explaining_load_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # The package tokenizers raises a bare Exception.
            raise InputError(
                f"The encoder {self.name} cannot be loaded ({error}). Check that its files are "
                "whole, or get them afresh."
            ) from error


class Backend(Protocol):
    """The library that runs an encoder's network."""

    max_tokens: int
    #: The length of an embedding.
    width: int

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        """Return each text's token ids, with the special tokens and without truncation."""

    def embed(
        self, texts: list[str], tokens: list[list[int]], report: Callable[[int], None]
    ) -> Floats:
        """Embed texts of at most `max_tokens`, calling `report` with each number of texts done."""


class TorchBackend:
    """Runs a model with sentence-transformers, for those that CTranslate2 cannot run."""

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
