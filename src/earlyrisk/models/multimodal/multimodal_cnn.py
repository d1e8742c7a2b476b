"""Huang, Chiang and Chen's (2019) CNN over a subject's words, pictures and behaviour."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from earlyrisk._utils import imports
from earlyrisk._utils.arrays import Arrays, Bools, Floats
from earlyrisk._utils.errors import InputError
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.states import prefixed, under
from earlyrisk.features.batch import Batch
from earlyrisk.features.captions import Captions, read_dictionary
from earlyrisk.features.habits import HABITS
from earlyrisk.features.language import Language, language_of
from earlyrisk.features.pictures.posts import check_pictures
from earlyrisk.features.sources import (
    SOURCES,
    checked_sources,
    has_pictures,
    has_text,
    settled_sources,
)
from earlyrisk.features.terms import in_vocabulary
from earlyrisk.features.words import count_words
from earlyrisk.models.base import Model, Needs, Vectoriser
from earlyrisk.models.classic.doc2vec import load_gensim
from earlyrisk.models.multimodal import external
from earlyrisk.models.multimodal.external import Accuracy
from earlyrisk.models.multimodal.inputs import LAYERS, SPAN, VGG16, Inputs, Pretrained
from earlyrisk.models.multimodal.word2vec import Word2vec
from earlyrisk.models.policies.base import Policy
from earlyrisk.models.policies.published import Step, Steps
from earlyrisk.models.settings import OWN_FILE, check_path_known, check_settings

#: The prefix of the network's weights among the learned arrays.
_NETWORK = "network."


@dataclass(frozen=True)
class Pretraining(Vectoriser):
    """What is learned before the labels are read: word vectors, and any outside picture layers."""

    #: None if the text is not read.
    captions: Captions | None
    word2vec: Word2vec
    corpus: str
    pictures: str
    picture_epochs: int

    def fit(self, batch: Batch, seed: int) -> Arrays:
        learned: Arrays = {}
        if self.captions and self.corpus:
            learned |= external.corpus_vectors(
                Path(self.corpus), self.captions, self.word2vec, seed
            )
        elif self.captions:
            writers = batch.groups[batch.timelines.owner]
            learned |= self.word2vec.learn(batch[self.captions], writers, seed)
        if self.pictures:
            layers = external.picture_set_layers(
                Path(self.pictures), self.picture_epochs, seed, batch.cache, batch.models_folder
            )
            learned |= prefixed(layers, LAYERS)
        return learned

    def transform(self, learned: Arrays, batch: Batch) -> Pretrained:
        words = csr_array((len(batch.posts), 0))
        if self.captions:
            hashes = batch[self.captions]["hashes"]
            words = in_vocabulary(count_words(hashes), learned["vocabulary"])
        return Pretrained(words, learned.get("word_vectors"), under(learned, LAYERS))


@dataclass(frozen=True)
class MultimodalCnn(Model):
    """Huang, Chiang and Chen's (2019) CNN over a subject's words, pictures and behaviour.

    It needs the extras `torch`, `classic` for text, and `images` for pictures.

    Parameters
    ----------
    use : tuple of str, optional
        Which of "text", "images" and "behaviour" to read. By default, all that the cohort has.
    corpus : str, optional
        Other people's posts to learn the word vectors from, in place of the training subjects'.
    pictures : str, optional
        A table with the columns image and label, to learn the picture layers from.
    dictionary : str, optional
        A file of further `terms`, one on each line.
    terms : tuple of str, optional
        Chinese terms that stay one word, besides the built-in names of drugs.
    language : str, default "auto"
        The language of the emoji's names: "en", "es" or "zh".
    size : int, default 400
        The length of a word's vector.
    length : int, default 1000
        How many of the latest words, and of the latest pictures, it reads.
    filters, hidden : int, default 32 and 64
        The filters of each convolution, and the width of the dense layer.
    epochs : int, default 20
        The passes over the training subjects.
    learning_rate : float, default 3e-3
        Adam's learning rate.
    batch_size : int, default 32
        The subjects in each step.
    word_epochs, picture_epochs : int, default 10 and 5
        The passes when the word vectors, and the picture layers, are learned.

    Examples
    --------
    >>> import earlyrisk as er
    >>> from earlyrisk.models import MultimodalCnn
    >>> model = MultimodalCnn(use="text", size=16, epochs=2)
    >>> er.Detector(model).fit(er.read("study/")).sources
    ('text',)
    """

    name = "multimodal-cnn"
    gives_probability = True

    use: tuple[str, ...] = ()
    corpus: str = ""
    pictures: str = ""
    dictionary: str = ""
    terms: tuple[str, ...] = ()
    language: Language = "auto"
    size: int = 400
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

    def needs(self, learned: Arrays | None = None) -> Needs:
        sources = self.use or SOURCES
        history = f"each subject's last {self.length} words or pictures, in order"
        return Needs(
            features=tuple(VGG16 if source == "images" else self.captions for source in sources),
            sources=sources,
            columns=self._inputs.columns(learned),
            history="" if sources == ("behaviour",) else history,
            tuning_folds=3,
            vectoriser=Pretraining(
                captions=self.captions if "text" in self.use else None,
                word2vec=Word2vec(self.size, self.word_epochs),
                corpus=self.corpus,
                pictures=self.pictures if "images" in self.use else "",
                picture_epochs=self.picture_epochs,
            ),
        )

    def is_bound_to_language(self) -> bool:
        return "text" in self.needs().sources

    def own_policy(self) -> Policy:
        return Steps((Step(0.5),))

    def prepare(self, cohort: Cohort, scored: Cohort | None = None) -> Self:
        if scored is not None:
            self._check_unseen(scored)
        self._require_torch()
        import_module("torch")  # Import it here, before folds start in several threads.
        posts = cohort.posts
        has_behaviour = has_text(posts) or bool(
            set(HABITS.values()) & set(posts.drop("text").columns)
        )
        found = {"text": has_text(posts), "images": has_pictures(posts), "behaviour": has_behaviour}
        use = settled_sources(self.use, [source for source in found if found[source]])
        check_path_known("corpus", self.corpus)
        check_path_known("pictures", self.pictures)
        if "text" in use:
            load_gensim(f"The model {self.name}")
            if self.corpus:
                external.check_corpus(Path(self.corpus))
        if "images" in use:
            check_pictures(posts)
            if self.pictures:
                external.check_picture_set(Path(self.pictures))
        language = language_of(cohort) if self.language == "auto" else self.language
        terms = self.terms + (read_dictionary(Path(self.dictionary)) if self.dictionary else ())
        return replace(
            self,
            use=use,
            dictionary="",
            terms=tuple(sorted(set(terms))),
            language=language if language in ("es", "zh") else "en",  # type: ignore[arg-type]
        )

    def finalise(self, learned: Arrays) -> Self:
        """Drop the paths of the user's files."""
        return replace(
            self,
            corpus=OWN_FILE if self.corpus and "text" in self.use else "",
            pictures=OWN_FILE if self.pictures and "images" in self.use else "",
        )

    def fit(self, batch: Batch, labels: Bools, seed: int) -> tuple[Arrays, None]:
        return self.fit_soft_labels(batch, labels.astype(float), seed)

    def fit_soft_labels(self, batch: Batch, shares: Floats, seed: int) -> tuple[Arrays, None]:
        from earlyrisk.models.multimodal import network

        learned = self._inputs.learn(batch, shares, self.picture_epochs, seed)
        windows, habits, _ = self._inputs.read(learned, batch, [{}] * len(shares))
        last, random = batch.timelines.last, np.random.default_rng(seed)
        weights = network.train(
            {name: of_posts.take(last) for name, of_posts in windows.items()},
            habits[last],
            shares,
            self.filters,
            self.hidden,
            network.Schedule(self.epochs, self.learning_rate, self.batch_size, random),
        )
        if "images" in self.use:
            layers = under(learned, LAYERS) or batch.vectors.layers
            learned["remark"] = np.array(str(Accuracy.of(layers)))
        return learned | prefixed(weights, _NETWORK), None

    def advance(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        self._require_torch()
        from earlyrisk.models.multimodal.network import probabilities

        windows, habits, new_states = self._inputs.read(learned, batch, states)
        return probabilities(under(learned, _NETWORK), windows, habits), new_states

    @property
    def _inputs(self) -> Inputs:
        return Inputs(self.use, self.captions, self.length)

    def _check_unseen(self, scored: Cohort) -> None:
        """Refuse a corpus or a set of pictures that holds subjects who are to be scored."""
        if "text" in self.needs().sources and self.corpus not in ("", OWN_FILE):
            external.check_unseen_posts(Path(self.corpus), scored)
        if "images" in self.needs().sources and self.pictures not in ("", OWN_FILE):
            external.check_unseen_pictures(Path(self.pictures), scored)

    def _require_torch(self) -> None:
        imports.require("torch", f"The model {self.name}", "torch")


def require_cnn(model: Model, source: str) -> MultimodalCnn:
    """Return a trained model, and refuse any but a multimodal-cnn that reads this source."""
    if not isinstance(model, MultimodalCnn) or source not in model.use:
        raise InputError(
            f"This needs a detector of the model {MultimodalCnn.name} that reads {source}. This "
            f"one is of {model.name}, and reads {', '.join(model.needs().sources)}. Train another."
        )
    return model
