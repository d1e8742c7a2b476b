"""The picture encoders that can be chosen, each pinned to one file of weights."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from earlyrisk._utils.errors import InputError
from earlyrisk.features.encoder.model_files import MissingModelError, file_hash, locate

PictureEncoder: TypeAlias = Literal["dinov2-small", "siglip", "vgg16"]
DEFAULT_PICTURE_ENCODER: PictureEncoder = "siglip"


@dataclass(frozen=True)
class PictureEncoderSpec:
    """A picture encoder's pinned weights, and the sizes of its input and output.

    A saved detector records only the name, so any change to the other fields needs a new name.
    """

    name: PictureEncoder
    repository: str
    revision: str
    sha256: str
    #: The side of the square picture that the network takes, in pixels.
    side: int
    #: The length of a picture's vector.
    width: int

    @property
    def scores_grimness(self) -> bool:
        """Whether the encoder also scores how grim a picture is."""
        return self.name == "siglip"

    @property
    def fingerprint(self) -> str:
        """The hash that names this encoder in caches and models folders. It must never change."""
        fields = ", ".join(f"{name}={value!r}" for name, value in asdict(self).items())
        return hashlib.sha256(f"Recipe({fields})".encode()).hexdigest()

    def weights(self, find: Callable[[str, str], Path] = locate) -> Path:
        """Return the file of the weights, after checking its hash.

        `find` takes the repository and the revision, and returns the model's folder.
        """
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


PICTURE_ENCODERS: dict[str, PictureEncoderSpec] = {
    spec.name: spec
    for spec in (
        PictureEncoderSpec(
            "dinov2-small",
            "facebook/dinov2-small",
            revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
            sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
            side=140,
            width=384,
        ),
        PictureEncoderSpec(
            "siglip",
            "google/siglip-base-patch16-224",
            revision="7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
            sha256="2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
            side=224,
            width=768,
        ),
        PictureEncoderSpec(
            "vgg16",
            "timm/vgg16.tv_in1k",
            revision="b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
            sha256="57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
            side=224,
            width=4096,
        ),
    )
}


def picture_encoder_spec(encoder: str) -> PictureEncoderSpec:
    """Return the picture encoder of this name."""
    if encoder not in PICTURE_ENCODERS:
        names = ", ".join(PICTURE_ENCODERS)
        raise InputError(f"There is no picture encoder {encoder!r}. Use: {names}.")
    return PICTURE_ENCODERS[encoder]
