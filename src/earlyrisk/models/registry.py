"""The models, by name."""

from typing import Any, TypeAlias

from earlyrisk._utils.errors import InputError
from earlyrisk._utils.imports import imported, names_code
from earlyrisk.models.anchor_transformer.anchor_transformer import AnchorTransformer
from earlyrisk.models.base import Model
from earlyrisk.models.baselines import MeanEmbedding, Tfidf
from earlyrisk.models.classic.doc2vec import Doc2vec
from earlyrisk.models.classic.feature_forest import FeatureForest
from earlyrisk.models.classic.forest_doc2vec import ForestDoc2vec
from earlyrisk.models.evidence.evidence import Evidence
from earlyrisk.models.multimodal.multimodal_cnn import MultimodalCnn
from earlyrisk.models.ss3 import SS3
from earlyrisk.models.symptoms import Symptoms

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


#: A model, its class, one of `MODELS` by name, or one of the user's own as FILE.py:CLASS.
ModelLike: TypeAlias = Model | type[Model] | str


def find_model(model: ModelLike) -> Model:
    """Return the model itself, or else one with its default settings."""
    kind = model_class(model)
    if isinstance(model, Model):
        return model
    try:
        return kind()
    except TypeError as error:
        raise InputError(
            f"The model {kind.name} cannot be made ({error}). Give it the methods `fit` and "
            "`advance`, and each setting a default."
        ) from error


def is_users_own(model: Model) -> bool:
    """Then it gets, as it runs, checks that the tests make of earlyrisk's models."""
    return model.name not in MODELS


def model_class(model: ModelLike) -> type[Model]:
    found: Any = model
    if isinstance(model, str):
        found = imported(model) if names_code(model) else MODELS.get(model)
        if isinstance(found, Model):
            raise InputError(f"{model} is an instance. Name its class, and give --set.")
    if found is None:
        raise InputError(
            f"There is no model {model!r}. Choose from: {', '.join(MODELS)}; or name your own, as "
            "FILE.py:CLASS."
        )
    kind = found if isinstance(found, type) else type(found)
    if not issubclass(kind, Model):
        raise InputError(f"{model} is not a model. Subclass earlyrisk.Model.")
    if MODELS.get(kind.name, kind) is not kind:
        raise InputError(
            f"The class {kind.__name__} has the name {kind.name!r}, as one of earlyrisk's models "
            "does. Give it another."
        )
    return kind
