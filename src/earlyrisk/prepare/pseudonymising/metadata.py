"""Strip a picture's metadata, by copying only what is needed to show it."""

import re
from contextlib import suppress
from io import BytesIO

from PIL import ExifTags, Image, ImageOps

from earlyrisk.features.pictures.decoding import MAX_DECODED_PIXELS, MAX_PIXELS, opened
from earlyrisk.features.pictures.files import Fault

_MARKER = re.compile(rb"\xff([^\x00\x01\xd0-\xd7\xff])")
_END, _SCAN, _JFIF, _EXIF, _ADOBE = 0xD9, 0xDA, 0xE0, 0xE1, 0xEE
#: The JPEG segments that the pixels are decoded from: frames, tables and scans.
_OF_PIXELS = {*range(0xC0, 0xD0), *range(0xDA, 0xDE)} - {0xC8}


def without_metadata(content: bytes) -> tuple[bytes, str] | Fault:
    """Return the new file's content and suffix. An animation gives its first frame."""
    with suppress(Exception):  # Decoders raise all kinds of errors at a damaged file.
        picture = opened(content)
        is_jpeg = picture.format == "JPEG"
        if picture.width * picture.height > (MAX_PIXELS if is_jpeg else MAX_DECODED_PIXELS):
            return Fault.TOO_LARGE
        return (_bare_jpeg(picture, content), ".jpg") if is_jpeg else _redrawn(picture)
    return Fault.DAMAGED


def _bare_jpeg(picture: Image.Image, content: bytes) -> bytes:
    """Keep the compressed pixels as they are, and the one EXIF value that turns them upright."""
    picture.draft(None, (1, 1))
    picture.load()  # This raises an error if the file is damaged.
    head, pixels, place = [], [], 2
    while (marker := _MARKER.search(content, place)) and (kind := marker[1][0]) != _END:
        start = marker.end()
        place = start + int.from_bytes(content[start : start + 2])
        body = content[start + 2 : place]
        if kind == _SCAN:
            place = after.start() if (after := _MARKER.search(content, place)) else len(content)
        if kind in _OF_PIXELS:
            pixels.append(content[marker.start() : place])
        # These two say how colours are coded.
        elif kind == _JFIF and body.startswith(b"JFIF\0"):
            head.append(_segment(kind, b"JFIF\0\1\1\0\0\1\0\1\0\0"))
        elif kind == _ADOBE and body.startswith(b"Adobe"):
            head.append(_segment(kind, body[:12]))
    with suppress(Exception):  # The pixels are still good if the EXIF data are damaged.
        if (orientation := picture.getexif().get(ExifTags.Base.Orientation)) in range(2, 9):
            exif = Image.Exif()
            exif[ExifTags.Base.Orientation] = orientation
            head.append(_segment(_EXIF, exif.tobytes()))
    return b"".join([b"\xff\xd8", *head, *pixels, b"\xff\xd9"])


def _segment(kind: int, body: bytes) -> bytes:
    return bytes([0xFF, kind]) + (len(body) + 2).to_bytes(2) + body


def _redrawn(picture: Image.Image) -> tuple[bytes, str]:
    """Draw the pixels upright on a new picture, and return its content and suffix."""
    picture.load()
    with suppress(Exception):
        ImageOps.exif_transpose(picture, in_place=True)
    is_grey_16 = picture.mode.startswith("I")
    mode = "I;16" if is_grey_16 else "RGBA" if picture.has_transparency_data else "RGB"
    bare, file = Image.frombytes(mode, picture.size, picture.convert(mode).tobytes()), BytesIO()
    if mode == "RGB" and picture.format in ("HEIF", "AVIF"):  # A PNG would be ten times the size.
        bare.save(file, "JPEG", quality=95)
        return file.getvalue(), ".jpg"
    bare.save(file, "PNG", compress_level=1)
    return file.getvalue(), ".png"
