"""The picture encoders, each bound to one set of weights."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from earlyrisk._utils.errors import InputError
from earlyrisk.features.encoder.source import MissingModelError, file_hash, locate

PictureEncoder: TypeAlias = Literal["dinov2-small", "siglip", "vgg16"]
DEFAULT_PICTURE_ENCODER: PictureEncoder = "siglip"


@dataclass(frozen=True)
class Recipe:
    """Saved detectors hold only an encoder's name, so another recipe needs another name."""

    name: PictureEncoder
    repository: str
    revision: str
    sha256: str
    #: Of the square that the network sees, in pixels.
    side: int
    #: Of a picture's vector.
    width: int

    @property
    def reads_mood(self) -> bool:
        """Whether a picture's grimness follows its brightness and saturation."""
        return self.name == "siglip"

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()

    def weights(self, find: Callable[[str, str], Path] = locate) -> Path:
        """Return their file, checked. The hub is asked only if it is not here yet."""
        try:
            path = find(self.repository, self.revision) / "model.safetensors"
        except MissingModelError as error:
            option = f"--picture-encoder {self.name}"
            raise MissingModelError(self.repository, error.reason, option) from error
        if not path.is_file() or file_hash(path).hex() != self.sha256:
            raise InputError(
                f"{path}: these are not the weights of {self.repository}. Delete the folder that "
                "holds them, and get them afresh."
            )
        return path


RECIPES: dict[str, Recipe] = {
    recipe.name: recipe
    for recipe in (
        Recipe(
            "dinov2-small",
            "facebook/dinov2-small",
            revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
            sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
            side=140,
            width=384,
        ),
        Recipe(
            "siglip",
            "google/siglip-base-patch16-224",
            revision="7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
            sha256="2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
            side=224,
            width=768,
        ),
        Recipe(
            "vgg16",
            "timm/vgg16.tv_in1k",
            revision="b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
            sha256="57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
            side=224,
            width=4096,
        ),
    )
}


def recipe_of(encoder: str) -> Recipe:
    if encoder not in RECIPES:
        raise InputError(f"There is no picture encoder {encoder!r}. Use: {', '.join(RECIPES)}.")
    return RECIPES[encoder]
