"""The models, by name."""

from earlyrisk.errors import InputError
from earlyrisk.models.anchor_transformer import AnchorTransformer
from earlyrisk.models.base import ClassModel, Model
from earlyrisk.models.classic import Doc2vec, FeatureForest, ForestDoc2vec
from earlyrisk.models.evidence import Evidence
from earlyrisk.models.mean_embedding import MeanEmbedding
from earlyrisk.models.multimodal import MultimodalCnn
from earlyrisk.models.ss3 import SS3
from earlyrisk.models.symptoms import Symptoms
from earlyrisk.models.tfidf import Tfidf

__all__ = [
    "MODELS",
    "SS3",
    "AnchorTransformer",
    "ClassModel",
    "Doc2vec",
    "Evidence",
    "FeatureForest",
    "ForestDoc2vec",
    "MeanEmbedding",
    "Model",
    "MultimodalCnn",
    "Symptoms",
    "Tfidf",
    "find_model",
]

MODELS: dict[str, type[Model]] = {
    model.name: model
    for model in (
        Evidence,
        Tfidf,
        MeanEmbedding,
        AnchorTransformer,
        FeatureForest,
        Doc2vec,
        ForestDoc2vec,
        SS3,
        MultimodalCnn,
        Symptoms,
    )
}


def find_model(model: str | Model) -> Model:
    """Return the model of this name with its default settings, or the model itself."""
    if isinstance(model, Model):
        return model
    if model not in MODELS:
        raise InputError(f"There is no model {model!r}. Choose from: {', '.join(MODELS)}.")
    return MODELS[model]()
