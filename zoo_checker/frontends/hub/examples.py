"""A fixed text, picture or sound, as a padded batch from the model's own tokenizer or processor."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from zoo_checker.frontends.hub.loading import Refusal
from zoo_checker.frontends.hub.order import UNSUPPORTED

BATCH, LENGTH, SAMPLES = "batch_size", "sequence_length", "num_samples"
_DEFAULT_SIZES = {BATCH: 2, LENGTH: 16, SAMPLES: 16_000}
_TEXTS = (
    "The night's build turned a quiet matrix product into seventeen small loops, and nobody knew. ",
    "Rain fell on the harbour while two old ferries waited for the morning tide. ",
)
_SHORTER = 0.6
_PICTURE = (160, 224)


@dataclass
class Examples:
    folder: Path
    wanted_sizes: Mapping[str, int]
    # Those that were asked for, by name.
    sizes: dict[str, int] = field(default_factory=dict)

    def for_model(self, model: Any) -> dict[str, Any]:
        makers = {
            "input_ids": self.text,
            "pixel_values": self._pictures,
            "input_features": self._sounds,
            "input_values": self._sounds,
        }
        if not hasattr(model, "main_input_name"):
            return self._pictures_for_timm(model.pretrained_cfg)
        if model.main_input_name not in makers:
            raise Refusal(
                UNSUPPORTED, f"there is no example for an input {model.main_input_name!r}"
            )
        return dict(makers[model.main_input_name]())

    def text(self) -> Mapping[str, Any]:
        """Padded on the right: on the left, a decoder's first rows would attend to nothing."""
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(self.folder, trust_remote_code=False)
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token or tokenizer.unk_token
        tokenizer.padding_side, length = "right", self._size(LENGTH)
        rows = [
            tokenizer(_TEXTS[n % 2] * (1 + length // 8), truncation=True, max_length=most)
            for n, most in enumerate(self._lengths(length))
        ]
        padded: Mapping[str, Any] = tokenizer.pad(
            rows, padding="max_length", max_length=length, return_tensors="pt"
        )
        return padded

    def _pictures(self) -> Mapping[str, Any]:
        from transformers import AutoImageProcessor

        processor = AutoImageProcessor.from_pretrained(self.folder, trust_remote_code=False)
        # One that pads takes any size, and would blow ours up to a million pixels.
        options = {"do_resize": False} if "pixel_mask" in processor.model_input_names else {}
        made: Mapping[str, Any] = processor(self._drawn(), return_tensors="pt", **options)
        return made

    def _pictures_for_timm(self, config: Mapping[str, Any]) -> dict[str, Any]:
        channels, height, width = config["input_size"]
        pictures = np.stack([picture.resize((width, height)) for picture in self._drawn()])
        scaled = (pictures[..., :channels] / 255 - config["mean"]) / config["std"]
        return {"x": torch.tensor(scaled, dtype=torch.float32).permute(0, 3, 1, 2).contiguous()}

    def _drawn(self) -> list[Any]:
        """Discs on a striped gradient. Whole numbers only, so that every machine draws the same."""
        from PIL import Image

        pictures = []
        for n, width in enumerate(self._lengths(_PICTURE[1])):
            y, x = np.mgrid[: _PICTURE[0], :width]
            pixels = np.stack([x + 40 * n, y + x // 8 % 2 * 60, 255 - x], axis=-1)
            for k in range(3):
                is_inside = (x - 35 - 50 * k) ** 2 + (y - 40 - 35 * ((k + n) % 3)) ** 2 < 800
                pixels[is_inside] = np.roll([240, 30, 90], k)
            pictures.append(Image.fromarray((pixels % 256).astype(np.uint8)))
        return pictures

    def _sounds(self) -> Mapping[str, Any]:
        """Rising tones with overtones, as 16-bit samples."""
        from transformers import AutoFeatureExtractor

        extractor = AutoFeatureExtractor.from_pretrained(self.folder, trust_remote_code=False)
        rate, sounds = extractor.sampling_rate, []
        for n, length in enumerate(self._lengths(self._size(SAMPLES))):
            time = np.arange(length) / rate
            phase = 2 * np.pi * (120 + 40 * n + 90 * time) * time
            wave = sum(np.sin(k * phase) / k for k in range(1, 9)) * np.sin(7 * time) ** 2
            sounds.append((np.round(wave * 8000) / 2**15).astype(np.float32))
        # One with a fixed window, as Whisper's, pads to that by itself.
        options = {} if hasattr(extractor, "n_samples") else {"padding": True}
        made: Mapping[str, Any] = extractor(
            sounds, sampling_rate=rate, return_tensors="pt", **options
        )
        return made

    def _lengths(self, longest: int) -> list[int]:
        shorter = max(min(longest, 3), int(longest * _SHORTER))
        return [shorter if n % 2 else longest for n in range(self._size(BATCH))]

    def _size(self, name: str) -> int:
        return self.sizes.setdefault(name, self.wanted_sizes.get(name, _DEFAULT_SIZES[name]))
