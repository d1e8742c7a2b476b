"""The text encoder, which turns texts into embeddings."""

import hashlib
import logging
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Protocol, Self

import numpy as np

from earlyrisk._utils.arrays import Floats
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike
from earlyrisk._utils.progress import progress
from earlyrisk.features.encoder.bert_config import BertConfig, read_bert_config
from earlyrisk.features.encoder.cache import Cache, EmbeddingCache
from earlyrisk.features.encoder.default import (
    BASE_ENCODER,
    BASE_FINGERPRINT,
    BASE_REVISION,
    DEFAULT_ENCODER,
    default_fingerprint,
    locate_base,
)
from earlyrisk.features.encoder.model_files import (
    explaining_load_errors,
    find_local,
    locate,
    model_fingerprint,
)
from earlyrisk.features.encoder.models_folder import available_models, is_models_folder
from earlyrisk.features.encoder.torch_backend import TorchBackend
from earlyrisk.features.sentences import split_evenly

log = logging.getLogger(__name__)

#: How many texts are tokenised, encoded and written to the cache at a time.
_BLOCK = 8192


class Encoder:
    """A pretrained network that turns texts into embeddings.

    The model is loaded at first use, and downloaded then if it is not on this machine. Models of
    the BERT family run in 8-bit integers without torch. Others need the extra ``torch``.

    Parameters
    ----------
    name : str or path, optional
        A sentence-transformers model's name on the Hugging Face hub, or its folder. The default is
        ``earlyrisk-minilm-3``, our own small encoder for English, Spanish and Chinese, which passes
        other languages on to a larger one. A folder that `download` made stands for the default,
        and a detector with this encoder looks there for its picture encoder too.
    revision : str, optional
        A branch, tag or commit of the model on the hub. The default is the latest.
    prompt : str, optional
        What to put before each text, for a model that was trained so, such as ``"query: "`` for
        e5. The default is the model's own default prompt, if it has one.
    cache : str or path, optional
        A folder that keeps the embeddings of texts and pictures between runs. Embeddings can be
        turned back into text, so treat it as personal data. Without it, none are written.

    Attributes
    ----------
    name : str
        The model's name, or the absolute path of its folder.
    prompt : str
        The prompt that was given.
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
        prompt: str = "",
        cache: PathLike | None = None,
    ) -> None:
        self.models_folder: Path | None = None
        if name and is_models_folder(name):
            self.models_folder, name = Path(name).resolve(), None
        name = name or DEFAULT_ENCODER
        is_folder = name != DEFAULT_ENCODER and Path(name).is_dir()
        self.name = str(Path(name).resolve() if is_folder else name)
        self.prompt, self.cache_folder, self._requested_revision = prompt, cache, revision
        if self.name == DEFAULT_ENCODER and (prompt or revision not in (None, BASE_REVISION)):
            raise InputError(
                f"The default encoder, {DEFAULT_ENCODER}, takes no prompt or revision. Name the "
                "encoder that it is meant for."
            )

    @classmethod
    def recorded(
        cls,
        name: str,
        fingerprint: str,
        revision: str | None,
        prompt: str = "",
        *,
        given: PathLike | None,
        cache: PathLike | None,
    ) -> "Encoder":
        """Find the encoder that a saved detector records by name, fingerprint, revision and prompt.

        `given` is where the user says that it is: a name, a model's folder or a models folder.
        """
        if name == DEFAULT_ENCODER:
            return cls._recorded_default(fingerprint, given, cache)
        models_folder = Path(given).resolve() if given and is_models_folder(given) else None

        def at(name: PathLike, revision: str | None = None) -> Encoder:
            found = cls(name, revision=revision, prompt=prompt, cache=cache)
            found.models_folder = models_folder
            return found

        def fits(files_fingerprint: str) -> bool:
            return fingerprint in (files_fingerprint, _with_prompt(files_fingerprint, prompt))

        listed = (model for model, _ in available_models(models_folder) if fits(model.fingerprint))
        if given and not models_folder:
            found = at(given)
        elif model := next(listed, None):
            found = at(model.name, model.commit)
        elif revision and find_local(name, revision, models_folder):
            found = at(name, revision)
        elif not fits((found := at(name))._files_fingerprint) and revision:
            found = at(name, revision)  # The model has changed on the hub since.
        if found.name != DEFAULT_ENCODER and found._files_fingerprint == fingerprint:
            found.fingerprint = fingerprint  # Run the model as it ran when it was recorded.
        return found

    @classmethod
    def _recorded_default(
        cls, fingerprint: str, given: PathLike | None, cache: PathLike | None
    ) -> Self:
        """Return the default encoder. If `given` is a copy of its base, that copy is used."""
        if fingerprint != default_fingerprint():
            raise InputError(
                f"The encoder {DEFAULT_ENCODER} is needed with the content hash "
                f"{fingerprint[:12]}, but this earlyrisk comes with other layers "
                f"({default_fingerprint()[:12]}). Install the version of earlyrisk that trained "
                "the detector, or train it again."
            )
        found = cls(given, cache=cache)
        if found.fingerprint != BASE_FINGERPRINT:
            return found
        default = cls(cache=cache)
        default._folder = found._folder
        return default

    @property
    def revision(self) -> str | None:
        """The model's commit on the hub, or None for a folder. The default gives its base's."""
        if self.name == DEFAULT_ENCODER:
            return BASE_REVISION
        return None if self._folder == Path(self.name) else self._folder.name

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 hash of the model's weights, vocabulary and configuration, and the prompt."""
        if self.name == DEFAULT_ENCODER:
            _ = self._folder  # A missing base is reported now, as any other missing model is.
            return default_fingerprint()
        # The hash of the files alone stands for the embeddings that releases up to 0.4 gave.
        files, bert = self._files_fingerprint, self._bert
        differs = self.prompt or (bert and (bert.was_on_torch or bert.is_truncated))
        return _with_prompt(files, self.prompt) if differs else files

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
        rows, lengths = np.array(text_of_piece, int), np.array([len(ids) or 1 for ids in tokens])
        weights = (lengths / np.bincount(rows, lengths)[rows]).astype(np.float32)
        means, is_cut = np.zeros((len(texts), backend.width), np.float32), weights < 1
        means[rows] = embeddings
        means[rows[is_cut]] = 0
        np.add.at(means, rows[is_cut], embeddings[is_cut] * weights[is_cut, None])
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
        if self.name == DEFAULT_ENCODER or (
            self.name == BASE_ENCODER and not self._requested_revision
        ):
            return locate_base(self.models_folder)
        return locate(self.name, self._requested_revision, self.models_folder)

    @cached_property
    def _files_fingerprint(self) -> str:
        with explaining_load_errors(self.name):
            return model_fingerprint(self._folder)

    @cached_property
    def _bert(self) -> BertConfig | None:
        with explaining_load_errors(self.name):
            return read_bert_config(self._folder, self.prompt)

    @cached_property
    def _backend(self) -> "Backend":
        with explaining_load_errors(self.name):
            backend = self._load_backend()
            if self.prompt and len(backend.tokenize([""])[0]) > backend.max_tokens / 2:
                raise InputError(
                    f"The prompt takes over half of the {backend.max_tokens} tokens that "
                    f"{self.name} reads at a time. Give a shorter one."
                )
        return backend

    def _load_backend(self) -> "Backend":
        # Older versions of CTranslate2 import torch where it is installed, which takes seconds.
        from earlyrisk.features.encoder.int8 import DefaultBackend, Int8Backend

        if self.name == DEFAULT_ENCODER:
            return DefaultBackend(self._folder)
        files, bert = self._files_fingerprint, self._bert
        if bert is None:
            reason = "only a plain encoder of the BERT family can run in int8"
        elif self.fingerprint != files:
            return Int8Backend(bert, files)
        elif bert.was_on_torch:
            reason = "the detector was trained so. Train it again to run in int8"
        else:  # Releases up to 0.4 truncated no embedding.
            return Int8Backend(replace(bert, width=bert.config["hidden_size"]), files)
        backend = TorchBackend(self._folder, self.prompt)
        log.warning("The encoder %s takes the slower path, on torch, as %s.", self.name, reason)
        return backend


def _with_prompt(files_fingerprint: str, prompt: str) -> str:
    return hashlib.sha256(f"{files_fingerprint}{prompt}".encode()).hexdigest()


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
