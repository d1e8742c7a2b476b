"""SigLIP puts pictures and captions in one space, so it can tell a grim picture without labels."""

from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from earlyrisk import extras

#: Model-written captions. They are part of what saved detectors rely on.
_GRIM = (
    "a sad photo",
    "a depressing, gloomy picture",
    "a photo of loneliness and despair",
    "a photo of someone crying",
    "a photo of pain and injury",
    "a photo of death",
    "a photo of decay and ruin",
    "a disturbing, frightening picture",
)
_GLAD = (
    "a happy photo",
    "a cheerful, bright picture",
    "a photo of love and friendship",
    "a photo of someone laughing",
    "a photo of health and play",
    "a photo of a celebration",
    "a beautiful, peaceful scene",
    "a cute, delightful picture",
)
#: It was trained on captions padded to this length, with this token.
_TOKENS, _PADDING = 64, 1


class Siglip:
    def __init__(self, folder: Path) -> None:
        extras.require("torch", "The picture encoder siglip", "transformers")
        from transformers import SiglipConfig, SiglipModel

        ends = {"bos_token_id": None, "eos_token_id": None}  # the defaults are CLIP's, and unused
        model = SiglipModel.from_pretrained(folder, config=SiglipConfig(text_config=ends))
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.enable_padding(pad_id=_PADDING, length=_TOKENS)
        tokens = torch.tensor([one.ids for one in tokenizer.encode_batch([*_GRIM, *_GLAD])])
        with torch.inference_mode():
            captions = functional.normalize(model.text_model(tokens).pooler_output)
        self._grimness = captions[: len(_GRIM)].mean(0) - captions[len(_GRIM) :].mean(0)
        self._vision = model.vision_model

    def __call__(self, pixels: Tensor) -> Tensor:
        """From (224, 224, 3) to 768 values, and then how much nearer they are to grim captions."""
        vector = functional.normalize(self._vision(pixels.permute(2, 0, 1)[None]).pooler_output)
        return torch.cat([vector[0], vector @ self._grimness])
