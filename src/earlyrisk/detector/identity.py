"""How a journal or a database knows the detector whose states it holds."""

import hashlib
import json
from dataclasses import asdict, fields

import numpy as np

from earlyrisk.detector import Detector
from earlyrisk.models import Evidence


def content_hash(detector: Detector) -> str:
    """Hash all that its answers hang on. A setting that a later version adds leaves it as it is."""
    fitted = detector.fitted
    settings = asdict(fitted.model)
    for field in fields(fitted.model):
        if getattr(fitted.model, field.name) == field.default:
            del settings[field.name]
    if isinstance(fitted.model, Evidence):  # Its weights tell this, and format 3 did not store it.
        settings.pop("reactions", None)
    rule = {key: value for key, value in asdict(fitted.rule).items() if value is not None}
    encoder = fitted.encoder.fingerprint if fitted.encoder else None
    facts = [fitted.model.name, settings, rule, fitted.target.classes, fitted.target.positive]
    window = [fitted.window.total_seconds()] if fitted.window else []
    digest = hashlib.sha256(json.dumps([*facts, encoder, *window], sort_keys=True).encode())
    for name, array in sorted(fitted.learned.items()):
        digest.update(name.encode() + np.asarray(array).tobytes())
    return digest.hexdigest()
