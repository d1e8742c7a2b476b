"""Decode a picture of any format and colour mode into a small, upright RGB image."""

import threading
from contextlib import suppress
from io import BytesIO
from math import ceil

import numpy as np
from PIL import Image, ImageOps, ImageStat
from PIL.AvifImagePlugin import AvifImageFile
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile
from pillow_heif import HeifImageFile

from earlyrisk.features.pictures.files import Fault, read_file

MAX_PIXELS = 260_000_000
#: The limit after reduction. A JPEG can be decoded at an eighth of its width, but most other
#: formats only at full size.
MAX_DECODED_PIXELS = 120_000_000

#: Held while Pillow's global limit on pixels is lifted.
_opening = threading.Lock()
#: These are tried in turn, as Image.open uses a global registry that other code may have changed.
_FORMATS = (
    JpegImageFile,
    PngImageFile,
    GifImageFile,
    BmpImageFile,
    TiffImageFile,
    WebPImageFile,
    AvifImageFile,
    HeifImageFile,
)


def opened(content: bytes) -> Image.Image:
    """Read a picture's header, without Pillow's size limit, which refuses some phones' photos."""
    with _opening:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            for file_format in _FORMATS:
                with suppress(Exception):  # Decoders raise all kinds of errors at other formats.
                    return file_format(BytesIO(content))
        finally:
            Image.MAX_IMAGE_PIXELS = limit
    raise ValueError("This is not a picture.")


def read_picture(path: str, side: int, *, squeeze: bool = True) -> Image.Image | Fault:
    """Return the whole picture, resized to a square of this side, or why it cannot be read.

    Without `squeeze`, it keeps its proportions and fits within the square. An animation gives its
    first frame.
    """
    if isinstance(content := read_file(path), Fault):
        return content
    with suppress(Exception):  # Decoders raise all kinds of errors at a damaged file.
        return _resized(opened(content), side, squeeze)
    return Fault.DAMAGED


def brightness_and_saturation(picture: Image.Image) -> list[float]:
    """Return the mean brightness and saturation, as HSV defines them, from 0 to 1."""
    _, saturation, brightness = ImageStat.Stat(picture.convert("HSV")).mean
    return [brightness / 255, saturation / 255]


def _resized(picture: Image.Image, side: int, squeeze: bool) -> Image.Image | Fault:
    if picture.width * picture.height > MAX_PIXELS:
        return Fault.TOO_LARGE
    picture.draft(None, (side, side))
    if picture.width * picture.height > MAX_DECODED_PIXELS:
        return Fault.TOO_LARGE
    picture.load()
    with suppress(Exception):  # The pixels are usable even if the EXIF data is damaged.
        ImageOps.exif_transpose(picture, in_place=True)
    longest = max(picture.size)
    size = [side if squeeze else ceil(side * length / longest) for length in picture.size]
    return _rgb(picture).resize(size, Image.Resampling.BICUBIC, reducing_gap=3)


def _rgb(picture: Image.Image) -> Image.Image:
    """Convert a picture to RGB, with white behind whatever is transparent."""
    if picture.mode.startswith("I"):  # Pillow would clip 16-bit grey to white.
        picture = Image.fromarray((np.asarray(picture).clip(0, 65535) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        layer, picture = picture.convert("RGBA"), Image.new("RGB", picture.size, "white")
        picture.paste(layer, mask=layer)
    return picture if picture.mode == "RGB" else picture.convert("RGB")
