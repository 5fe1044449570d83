"""Tensors as numpy arrays, and what a model declares about them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensor = NDArray[Any]
Shapes = list[tuple[int, ...]]
# A size, the name of a dynamic dimension, or None for an unnamed one.
Dimension = int | str | None


@dataclass(frozen=True)
class Slot:
    """One input or output of a model."""

    name: str
    # None for anything but a tensor of numbers; `kind` then says what it is.
    dtype: np.dtype[Any] | None
    shape: tuple[Dimension, ...] | None
    kind: str = "tensor"
    # Either a signed or an unsigned integer of that width will do.
    is_signless: bool = False
    # For indices, such as token ids: the rows of the table that they choose from.
    rows: int | None = None
    # Its integers stand for real numbers, on both sides of zero.
    is_quantized: bool = False
    # Another name by which stored data may know it, as in a TFLite signature.
    alias: str | None = None

    def accepts(self, tensor: Tensor) -> bool:
        names = {tensor.dtype.name, tensor.dtype.name.removeprefix("u")}
        but_for_sign = self.is_signless and self.dtype is not None and self.dtype.name in names
        return (tensor.dtype == self.dtype or but_for_sign) and self.accepts_shape(tensor.shape)

    def accepts_shape(self, shape: tuple[int, ...]) -> bool:
        if self.shape is None:
            return True
        return len(shape) == len(self.shape) and all(
            size == declared or not isinstance(declared, int)
            for size, declared in zip(shape, self.shape, strict=True)
        )

    def __str__(self) -> str:
        return type_text(self.dtype, self.shape)


@dataclass(frozen=True)
class Interface:
    inputs: tuple[Slot, ...]
    outputs: tuple[Slot, ...]

    @property
    def slots(self) -> tuple[Slot, ...]:
        return *self.inputs, *self.outputs

    def by_name(self, inputs: Sequence[Tensor]) -> dict[str, Tensor]:
        return {slot.name: tensor for slot, tensor in zip(self.inputs, inputs, strict=True)}


@dataclass(frozen=True)
class DataSet:
    """Tensors in the order of the model's interface. No outputs means none were stored."""

    name: str
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    surplus_outputs: int = 0
    # Whether rules 1 read its files otherwise.
    corrected: bool = False
    # Such sets come last, to find a fault that the others have missed. Rules 1 had none.
    is_extra: bool = False


def type_text(dtype: np.dtype[Any] | None, shape: tuple[Dimension, ...] | None) -> str:
    sizes = "*" if shape is None else ",".join("?" if s is None else str(s) for s in shape)
    return f"{dtype}[{sizes}]"


def is_exact(dtype: np.dtype[Any]) -> bool:
    """Booleans and integers. By name, since numpy does not know ml_dtypes' int4 as an integer."""
    return dtype.name.startswith(("bool", "int", "uint"))


def excused(actual: Tensor, expected: Tensor, mask: Tensor | None) -> Tensor:
    """Returns `actual`, with the expected values where the mask is set."""
    if mask is None or not mask.shape == actual.shape == expected.shape:
        return actual
    return np.where(mask, expected, actual) if actual.dtype == expected.dtype else actual


def with_plain_booleans(tensor: Tensor) -> Tensor:
    """numpy takes any byte but 0 for true, and IREE does not."""
    is_plain = tensor.dtype != np.bool_ or tensor.view(np.uint8).max(initial=0) <= 1
    return tensor if is_plain else np.asarray(tensor.view(np.uint8) != 0)
