"""Huang, Chiang and Chen's (2019) CNN over a subject's words, pictures and behaviour."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from earlyrisk import extras
from earlyrisk.arrays import Arrays, Bools, Floats, Ints
from earlyrisk.cohort import Cohort
from earlyrisk.errors import InputError
from earlyrisk.features.batch import Batch, Extractor
from earlyrisk.features.captions import Captions, read_dictionary
from earlyrisk.features.habits import HABITS, running_habits
from earlyrisk.features.language import Language, language_of
from earlyrisk.features.pictures import Pictures, check_pictures
from earlyrisk.features.sources import (
    SOURCES,
    checked_sources,
    has_pictures,
    has_text,
    require_columns,
    settled_sources,
)
from earlyrisk.features.terms import in_vocabulary
from earlyrisk.features.words import count_words
from earlyrisk.models.base import Model
from earlyrisk.models.multimodal import outside
from earlyrisk.models.multimodal.accuracy import Accuracy
from earlyrisk.models.multimodal.scaling import learn_scaling, needed_columns, scaled
from earlyrisk.models.multimodal.windows import SPAN, Windows
from earlyrisk.models.multimodal.word2vec import Word2vec
from earlyrisk.models.settings import check_settings
from earlyrisk.policies import Policy, Step, Steps
from earlyrisk.states import merged, prefixed, under

VGG16 = Pictures("vgg16")
#: The prefixes of what is learned.
LAYERS, _SCALING, _NETWORK = "pictures.", "habits.", "network."
#: Stands for a path in a trained model.
_OWN = "<the user's own>"


@dataclass(frozen=True, eq=False)
class _Shared:
    """What `learn_vectors` gives every fit: each post's known words, and any picture layers."""

    words: csr_array
    word_vectors: Floats | None
    layers: Arrays

    def __getitem__(self, posts: Ints) -> Self:
        return replace(self, words=self.words[posts])


@dataclass(frozen=True)
class MultimodalCnn(Model):
    name = "multimodal-cnn"
    gives_probability = True
    tuning_folds = 3

    use: tuple[str, ...] = ()
    #: Other people's posts to learn the word vectors from, in place of the training subjects'.
    corpus: str = ""
    #: A table of image and label to learn the picture layers from, likewise.
    pictures: str = ""
    #: A file of further `terms`.
    dictionary: str = ""
    #: Chinese terms that stay one word, beside the built-in drugs.
    terms: tuple[str, ...] = ()
    #: Of the emoji's names.
    language: Language = "auto"
    #: Of a word's vector.
    size: int = 400
    #: How many of the latest words, and of the latest pictures, are read.
    length: int = 1000
    filters: int = 32
    hidden: int = 64
    epochs: int = 20
    learning_rate: float = 3e-3
    batch_size: int = 32
    word_epochs: int = 10
    picture_epochs: int = 5

    def __post_init__(self) -> None:
        check_settings(self)
        object.__setattr__(self, "use", checked_sources(self.use))
        if self.length < SPAN:
            raise InputError(
                f"The setting length of {self.name} is {self.length}. Give {SPAN} or more."
            )

    @property
    def captions(self) -> Captions:
        return Captions(self.language, self.terms)

    def sources(self) -> tuple[str, ...]:
        return self.use or SOURCES

    def own_policy(self) -> Policy:
        return Steps((Step(0.5),))

    def suited_to(self, cohort: Cohort) -> Self:
        self._require_torch()
        posts = cohort.posts
        has_behaviour = has_text(posts) or bool(
            set(HABITS.values()) & set(posts.drop("text").columns)
        )
        found = {"text": has_text(posts), "images": has_pictures(posts), "behaviour": has_behaviour}
        use = settled_sources(self.use, [source for source in found if found[source]])
        if _OWN in (self.corpus, self.pictures):
            raise InputError(
                "A trained detector does not keep the paths of its corpus and pictures. To train "
                "again, name them in those settings."
            )
        if "text" in use:
            extras.require("classic", f"The model {self.name}", "gensim")
            if self.corpus:
                outside.check_corpus(Path(self.corpus), cohort)
        if "images" in use:
            check_pictures(posts)
            if self.pictures:
                outside.check_picture_set(Path(self.pictures))
        language = language_of(cohort) if self.language == "auto" else self.language
        terms = self.terms + (read_dictionary(Path(self.dictionary)) if self.dictionary else ())
        return replace(
            self,
            use=use,
            dictionary="",
            terms=tuple(sorted(set(terms))),
            language=language if language in ("es", "zh") else "en",  # type: ignore[arg-type]
        )

    def narrowed(self, learned: Arrays) -> Self:
        return replace(
            self,
            corpus=_OWN if self.corpus and "text" in self.use else "",
            pictures=_OWN if self.pictures and "images" in self.use else "",
        )

    def remarks(self, learned: Arrays) -> list[str]:
        return [str(Accuracy.of(under(learned, LAYERS)))] if "images" in self.use else []

    def check_cohort(self, learned: Arrays, cohort: Cohort) -> None:
        self._require_columns(learned, cohort.posts)
        if "images" in self.use:
            check_pictures(cohort.posts)

    def extractors(self) -> tuple[Extractor[Any], ...]:
        return tuple(VGG16 if one == "images" else self.captions for one in self.sources())

    def learn_vectors(self, batch: Batch, seed: int) -> Arrays:
        learned: Arrays = {}
        word2vec = Word2vec(self.size, self.word_epochs)
        if "text" in self.use and self.corpus:
            learned |= outside.corpus_vectors(Path(self.corpus), self.captions, word2vec, seed)
        elif "text" in self.use:
            learned |= word2vec.learn(
                batch[self.captions], batch.groups[batch.timelines.owner], seed
            )
        if "images" in self.use and self.pictures:
            path, epochs = Path(self.pictures), self.picture_epochs
            learned |= prefixed(outside.picture_set_layers(path, epochs, seed, batch.cache), LAYERS)
        return learned

    def post_vectors(self, learned: Arrays, batch: Batch) -> _Shared:
        words = csr_array((len(batch.posts), 0))
        if "text" in self.use:
            hashes = batch[self.captions]["hashes"]
            words = in_vocabulary(count_words(hashes), learned["vocabulary"])
        return _Shared(words, learned.get("word_vectors"), under(learned, LAYERS))

    def fit(self, batch: Batch, labels: Bools, seed: int) -> tuple[Arrays, None]:
        return self.fit_shares(batch, labels.astype(float), seed)

    def fit_shares(self, batch: Batch, shares: Floats, seed: int) -> tuple[Arrays, None]:
        from earlyrisk.models.multimodal import network, picture_layers

        learned: Arrays = {}
        fresh: list[Arrays] = [{} for _ in shares]
        if "images" in self.use and not self.pictures:
            vectors, owners = (
                batch[VGG16].vectors,
                batch.timelines.owner.repeat(batch[VGG16].counts),
            )
            layers = picture_layers.learn(
                vectors, shares[owners], batch.groups[owners], self.picture_epochs, seed
            )
            learned |= prefixed(layers, LAYERS)
        if "behaviour" in self.use:
            rows, _ = running_habits(batch.posts, batch[self.captions], batch.timelines, fresh)
            learned |= prefixed(learn_scaling(rows[batch.timelines.last], batch.posts), _SCALING)
        windows = self._windows(learned, batch, fresh)
        last, random = batch.timelines.last, np.random.default_rng(seed)
        weights = network.train(
            {name: one.take(last) for name, one in windows.items()},
            self._habits(learned, batch, fresh)[0][last],
            shares,
            self.filters,
            self.hidden,
            network.Schedule(self.epochs, self.learning_rate, self.batch_size, random),
        )
        return learned | prefixed(weights, _NETWORK), None

    def advance(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        self._require_torch()
        self._require_columns(learned, batch.posts)
        from earlyrisk.models.multimodal.network import probabilities

        windows = self._windows(learned, batch, states)
        habits, new_states = self._habits(learned, batch, states)
        for name, one in windows.items():
            latest = one.take(batch.timelines.last).contents()
            new_states = merged(new_states, [{name: held} for held in latest])
        return probabilities(under(learned, _NETWORK), windows, habits), new_states

    def _windows(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> dict[str, Windows]:
        """Return the latest words and the latest pictures after each post."""
        from earlyrisk.models.multimodal.picture_layers import describe

        shared: _Shared = batch.vectors
        new: dict[str, tuple[Any, Ints, Floats | None]] = {}
        if "text" in self.use:
            words = shared.words.indices.astype(np.int32)
            new["words"] = words, np.diff(shared.words.indptr), shared.word_vectors
        if "images" in self.use:
            values, _ = describe(under(learned, LAYERS) or shared.layers, batch[VGG16].vectors)
            new["pictures"] = values, batch[VGG16].counts, None
        return {
            name: Windows.after_each_post(
                entries,
                counts,
                batch.timelines,
                [state.get(name, entries[:0]) for state in states],
                self.length,
                table,
            )
            for name, (entries, counts, table) in new.items()
        }

    def _habits(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        if "behaviour" not in self.use:
            return np.empty((len(batch.posts), 0), np.float32), [{} for _ in states]
        rows, new_states = running_habits(
            batch.posts, batch[self.captions], batch.timelines, states
        )
        return scaled(under(learned, _SCALING), rows), new_states

    def _require_torch(self) -> None:
        extras.require("torch", f"The model {self.name}", "torch")

    def _require_columns(self, learned: Arrays, posts: pl.DataFrame) -> None:
        if "images" in self.use:
            require_columns(posts, ["image"])
        if "behaviour" in self.use:
            require_columns(posts, needed_columns(under(learned, _SCALING)))
