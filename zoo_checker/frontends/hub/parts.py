"""Each part of a model as a module from tensors to tensors, with its inputs."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from zoo_checker.frontends.hub.examples import Examples
from zoo_checker.frontends.hub.order import Part

Named = dict[str, Any]
Call = Callable[[Any, Named], Any]

_PAST = "past."
# The axis of an input's length, by the start of its name. Pictures keep their size.
_LENGTH_AXES = {"pixel_": None, "x": None, "input_features": None, _PAST: 2}
_DECODER_TOKENS = 5


class Wrapped(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any, call: Call, names: Sequence[str]) -> None:
        super().__init__()
        self.model, self.call, self.names = model, call, names

    def forward(self, *inputs: Any) -> tuple[Any, ...]:
        outputs = self.call(self.model, dict(zip(self.names, inputs, strict=True)))
        return tuple(leaf for leaf in tree_leaves(outputs) if isinstance(leaf, torch.Tensor))


@dataclass(frozen=True)
class Prepared:
    module: Wrapped
    inputs: list[Any]

    @property
    def dynamic_axes(self) -> list[list[int]]:
        """For each input, the axes of its batch and its length."""

        def length_axis(name: str) -> int | None:
            return next((axis for start, axis in _LENGTH_AXES.items() if name.startswith(start)), 1)

        return [
            [axis for axis in (0, length_axis(name)) if axis is not None and tensor.shape[axis] > 1]
            for name, tensor in zip(self.module.names, self.inputs, strict=True)
        ]


def prepare(model: Any, part: Part, examples: Examples) -> Prepared:
    inputs = _accepted(model, examples.for_model(model))
    with torch.no_grad():
        module, call, inputs = _PARTS[part](model, inputs, examples)
    return Prepared(Wrapped(module, call, list(inputs)), list(inputs.values()))


def _accepted(model: Any, inputs: Named) -> Named:
    takes = inspect.signature(model.forward).parameters
    return {name: value for name, value in inputs.items() if name in takes}


def _forward(model: Any, inputs: Named) -> Any:
    return model(**inputs, **_accepted(model, {"use_cache": False}))


def _whole(model: Any, inputs: Named, _: Examples) -> tuple[Any, Call, Named]:
    return model, _forward, inputs


def _encoder(model: Any, inputs: Named, _: Examples) -> tuple[Any, Call, Named]:
    return model.get_encoder(), _forward, _accepted(model.get_encoder(), inputs)


def _decoder(model: Any, inputs: Named, examples: Examples) -> tuple[Any, Call, Named]:
    encoder = model.get_encoder()
    hidden = encoder(**_accepted(encoder, inputs))[0]
    tokens = examples.text()["input_ids"][:, :_DECODER_TOKENS].clone()
    tokens[:, 0] = getattr(model.config, "decoder_start_token_id", None) or 0
    given = {"decoder_input_ids": tokens, "encoder_hidden_states": hidden}
    # Only a text's mask lines up with what the encoder makes of it.
    if "input_ids" in inputs:
        given["attention_mask"] = inputs["attention_mask"]
    return model, _decode, given


def _decode(model: Any, inputs: Named) -> Any:
    from transformers.modeling_outputs import BaseModelOutput

    encoded = BaseModelOutput(last_hidden_state=inputs.pop("encoder_hidden_states"))
    return model(**inputs, encoder_outputs=encoded, use_cache=False).logits


def _step(model: Any, inputs: Named, _: Examples) -> tuple[Any, Call, Named]:
    """One more token, with the cache that the prompt has filled."""
    prompted, mask = model(**inputs, use_cache=True), inputs["attention_mask"]
    lengths = mask.sum(dim=1, keepdim=True)
    given = {
        # Not the model's own choice, which a last bit could change from one machine to the next.
        "input_ids": inputs["input_ids"][:, 1:2].clone()
        if mask.shape[1] > 1
        else inputs["input_ids"],
        "attention_mask": torch.cat([mask, torch.ones_like(lengths)], dim=1),
        **_accepted(model, {"position_ids": lengths}),
    }
    past = enumerate(_tensors_of(prompted.past_key_values))
    return model, _take_a_step, given | {f"{_PAST}{n}": x.contiguous() for n, x in past}


def _take_a_step(model: Any, inputs: Named) -> Any:
    from transformers import DynamicCache

    past = [inputs.pop(name) for name in list(inputs) if name.startswith(_PAST)]
    cache = DynamicCache(zip(past[::2], past[1::2], strict=True), config=model.config)
    stepped = model(**inputs, past_key_values=cache, use_cache=True)
    return stepped.logits, _tensors_of(stepped.past_key_values)


def _tensors_of(cache: Any) -> list[Any]:
    return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]


_PARTS = {
    Part.MODEL: _whole,
    Part.PROMPT: _whole,
    Part.STEP: _step,
    Part.ENCODER: _encoder,
    Part.DECODER: _decoder,
}
