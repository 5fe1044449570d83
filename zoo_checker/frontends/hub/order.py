"""What is to be exported from a repository. The runner and its helper both read it."""

from enum import StrEnum
from typing import Any

from msgspec import Struct

CONFIG_FILE = "config.json"
# The exit statuses of a helper that has said why it cannot go on.
CANNOT_DOWNLOAD, UNSUPPORTED = 4, 5
_DECODERS = ("ForCausalLM", "LMHeadModel")
_ENCODER_DECODERS = ("ForConditionalGeneration", "EncoderDecoderModel", "MTModel", "Seq2Seq")


class Part(StrEnum):
    """What one case covers of a model."""

    MODEL = "model"
    PROMPT = "prompt"
    STEP = "step"
    ENCODER = "encoder"
    DECODER = "decoder"


class Order(Struct, frozen=True, kw_only=True):
    repo: str
    revision: str
    part: Part
    # Where downloads go. None: the user's Hub cache.
    downloads: str | None = None


def parts_of(config: Any) -> tuple[Part, ...]:
    """Goes by the class's name alone, so that listing needs no transformers."""
    classes = config.get("architectures") if isinstance(config, dict) else None
    name = str(classes[0]) if classes and isinstance(classes, list) else ""
    if name.endswith(_DECODERS):
        return Part.PROMPT, Part.STEP
    return (Part.ENCODER, Part.DECODER) if name.endswith(_ENCODER_DECODERS) else (Part.MODEL,)
