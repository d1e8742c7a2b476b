"""Pictures in, vectors out. Pillow and torch are imported only when there is a picture to read."""

from earlyrisk.features.pictures.encoders import DEFAULT_PICTURE_ENCODER, PictureEncoder
from earlyrisk.features.pictures.encoding import EncodedPictures, encode_pictures
from earlyrisk.features.pictures.posts import PictureRows, Pictures, check_pictures

__all__ = [
    "DEFAULT_PICTURE_ENCODER",
    "EncodedPictures",
    "PictureEncoder",
    "PictureRows",
    "Pictures",
    "check_pictures",
    "encode_pictures",
]
