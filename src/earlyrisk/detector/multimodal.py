"""Look into a detector of the model multimodal-cnn: its word vectors and its picture classifier."""

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Arrays, Floats
from earlyrisk._utils.errors import InputError, examples
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.states import under
from earlyrisk.detector.detector import Detector
from earlyrisk.features.captions import Captions, require_extras
from earlyrisk.features.hashing import hash_words
from earlyrisk.features.pictures.posts import check_pictures
from earlyrisk.features.sources import has_pictures
from earlyrisk.models.multimodal.external import Accuracy
from earlyrisk.models.multimodal.inputs import LAYERS, VGG16
from earlyrisk.models.multimodal.multimodal_cnn import require_cnn


def word_similarity(detector: Detector, word: str, other: str) -> float:
    """Return the cosine of two words' vectors.

    Parameters
    ----------
    detector : Detector
        A trained detector of the model multimodal-cnn that reads text.
    word, other : str
        Words that at least three subjects used in training.

    Returns
    -------
    float
        The cosine, from -1 to 1.

    Examples
    --------
    >>> import earlyrisk as er
    >>> from earlyrisk.models import MultimodalCnn
    >>> study = er.read("study/")
    >>> detector = er.Detector(MultimodalCnn(use="text", size=16, epochs=1)).fit(study)
    >>> round(er.word_similarity(detector, "empty", "empty"), 3)
    1.0
    """
    return float(_vector(detector, word)[1] @ _vector(detector, other)[1])


def nearest_words(
    detector: Detector, word: str, among: Cohort, *, top: int = 5
) -> dict[str, float]:
    """Return the words whose vectors are nearest to a word's.

    Parameters
    ----------
    detector : Detector
        A trained detector of the model multimodal-cnn that reads text.
    word : str
        The word.
    among : Cohort
        The posts whose words are the candidates. A detector holds only hashes, not spellings.
    top : int, default 5
        How many words to return.

    Returns
    -------
    dict
        Each word's cosine, the nearest first. Chinese words come in Simplified characters.

    Examples
    --------
    >>> import earlyrisk as er
    >>> from earlyrisk.models import MultimodalCnn
    >>> study = er.read("study/")
    >>> detector = er.Detector(MultimodalCnn(use="text", size=16, epochs=1)).fit(study)
    >>> len(er.nearest_words(detector, "empty", study, top=3))
    3
    """
    word, vector = _vector(detector, word)
    found = map(_captions(detector).content_words, among.posts["text"])
    words = sorted({other for of_post in found for other in of_post} - {word})
    known, vectors = _known(detector.fitted.learned, words)
    if not known:
        raise InputError(
            "The detector knows no other word of these posts. Try those it trained on."
        )
    cosines = vectors @ vector
    return {known[row]: float(cosines[row]) for row in np.argsort(-cosines, kind="stable")[:top]}


def picture_accuracy(detector: Detector) -> Accuracy:
    """Return how the picture classifier did on pictures that were held out of its training.

    Parameters
    ----------
    detector : Detector
        A trained detector of the model multimodal-cnn that reads images.

    Returns
    -------
    Accuracy
        The number of `pictures`, the `accuracy`, and the `baseline` of naming the commoner label.

    Examples
    --------
    >>> import earlyrisk as er
    >>> from earlyrisk.models import MultimodalCnn
    >>> cohort = er.read("with-pictures/")
    >>> detector = er.Detector(MultimodalCnn(use="images", epochs=1)).fit(cohort)
    >>> 0 <= er.picture_accuracy(detector).accuracy <= 1
    True
    """
    return Accuracy.of(_layers(detector))


def picture_degrees(detector: Detector, cohort: Cohort) -> pl.DataFrame:
    """Return each picture's depressive degree.

    Parameters
    ----------
    detector : Detector
        A trained detector of the model multimodal-cnn that reads images.
    cohort : Cohort
        Posts with pictures.

    Returns
    -------
    polars.DataFrame
        A row for each picture that can be read, with a degree from 0 to 1.

    Examples
    --------
    >>> import earlyrisk as er
    >>> from earlyrisk.models import MultimodalCnn
    >>> cohort = er.read("with-pictures/")
    >>> detector = er.Detector(MultimodalCnn(use="images", epochs=1)).fit(cohort)
    >>> er.picture_degrees(detector, cohort).columns
    ['subject', 'k', 'image', 'degree']
    """
    layers = _layers(detector)
    if not has_pictures(cohort.posts):
        raise InputError("The posts have no pictures. Name their files in the column 'image'.")
    check_pictures(cohort.posts)
    from earlyrisk.models.multimodal.picture_layers import describe

    pictures = VGG16(cohort.posts, detector.encoder)
    posts = cohort.posts.select("subject", k=cohort.timelines.k)
    return posts[np.repeat(np.arange(len(posts)), pictures.counts)].with_columns(
        image=pl.Series(pictures.paths.tolist(), dtype=pl.String),
        degree=describe(layers, pictures.vectors)[1],
    )


def _layers(detector: Detector) -> Arrays:
    require_cnn(detector.fitted.model, "images")
    return under(detector.fitted.learned, LAYERS)


def _captions(detector: Detector) -> Captions:
    require_extras()
    return require_cnn(detector.fitted.model, "text").captions


def _vector(detector: Detector, text: str) -> tuple[str, Floats]:
    """Return the word as it is read in a post, and its vector."""
    words = _captions(detector).content_words(text)
    if len(words) != 1:
        fault = f"is read as {len(words)} words: {examples(words)}" if words else "has no vector"
        raise InputError(f"{examples([text])} {fault}. Give one word that is not a stop word.")
    known, vectors = _known(detector.fitted.learned, words)
    if not known:
        raise InputError(
            f"{examples([text])} has no vector, as fewer than three subjects used it in training. "
            "Try a commoner word."
        )
    return known[0], vectors[0]


def _known(learned: Arrays, words: list[str]) -> tuple[list[str], Floats]:
    """Return the words that have a vector, and those vectors at length 1."""
    hashes, vocabulary = hash_words(words), learned["vocabulary"]
    places = np.flatnonzero(np.isin(hashes, vocabulary))
    vectors = learned["word_vectors"][vocabulary.searchsorted(hashes[places])]
    return [words[place] for place in places], vectors / vectors.shape[1] ** 0.5
