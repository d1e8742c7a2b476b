"""Turn a file into a small upright RGB square, whatever its format and colour mode."""

import threading
from contextlib import suppress
from io import BytesIO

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
#: A JPEG is decoded at as little as an eighth of its width, and other formats mostly whole.
MAX_DECODED_PIXELS = 120_000_000

_opening = threading.Lock()
# Not Image.open: its formats are global, and so the application's to set.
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
    """Read the header alone, whatever the size. Pillow's own limit would refuse a phone's photo."""
    with _opening:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            for kind in _FORMATS:
                with suppress(Exception):  # decoders raise anything at a file that is not theirs
                    return kind(BytesIO(content))
        finally:
            Image.MAX_IMAGE_PIXELS = limit
    raise ValueError("This is not a picture.")


def read_picture(path: str, side: int, *, squeeze: bool = True) -> Image.Image | Fault:
    """Return the whole picture, squeezed or else fitted in. An animation gives its first frame."""
    if isinstance(content := read_file(path), Fault):
        return content
    with suppress(Exception):  # decoders raise anything at a damaged file
        return _square(opened(content), side, squeeze)
    return Fault.DAMAGED


def looks(picture: Image.Image) -> list[float]:
    """Return the mean brightness and saturation, as HSV has them, from 0 to 1."""
    _, saturation, brightness = ImageStat.Stat(picture.convert("HSV")).mean
    return [brightness / 255, saturation / 255]


def _square(picture: Image.Image, side: int, squeeze: bool) -> Image.Image | Fault:
    if picture.width * picture.height > MAX_PIXELS:
        return Fault.TOO_LARGE
    picture.draft(None, (side, side))
    if picture.width * picture.height > MAX_DECODED_PIXELS:
        return Fault.TOO_LARGE
    picture.load()
    with suppress(Exception):  # damaged EXIF data leaves the pixels good
        ImageOps.exif_transpose(picture, in_place=True)
    size = [side if squeeze else -(-side * one // max(picture.size)) for one in picture.size]
    return _rgb(picture).resize(size, Image.Resampling.BICUBIC, reducing_gap=3)


def _rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I"):  # 16-bit grey, which Pillow would clip to white
        picture = Image.fromarray((np.asarray(picture).clip(0, 65535) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        layer, picture = picture.convert("RGBA"), Image.new("RGB", picture.size, "white")
        picture.paste(layer, mask=layer)
    return picture if picture.mode == "RGB" else picture.convert("RGB")
