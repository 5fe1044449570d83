"""Reads the flags that a user passes on to IREE, in every spelling that its tools accept."""

from collections.abc import Sequence
from pathlib import Path

from zoo_checker.verification.tensors import Interface

_TYPE_CONVERSIONS = {
    "iree-input-demote-f64-to-f32": "float64",
    "iree-input-demote-f32-to-f16": "float32",
    "iree-input-demote-i64-to-i32": "int64",
    "iree-input-promote-f16-to-f32": "float16",
    "iree-input-promote-bf16-to-f32": "bfloat16",
}


def values_of(flags: Sequence[str], name: str) -> list[str]:
    """Each value of `--name=value`, `-name=value` or `--name value`; "" for a bare `--name`."""
    values = []
    for position, flag in enumerate(flags):
        key, equals, value = flag.partition("=")
        if key in (f"--{name}", f"-{name}"):
            following = flags[position + 1] if position + 1 < len(flags) else "-"
            values.append(value if equals or following.startswith("-") else following)
    return values


def names_a_cpu(flags: Sequence[str]) -> bool:
    """Whether the code may need instructions that this machine does not have."""
    named = values_of(flags, "iree-llvmcpu-target-cpu")
    named += values_of(flags, "iree-llvmcpu-target-cpu-features")
    return bool(set(named) - {"generic", "host"})


def with_absolute_paths(flags: Sequence[str]) -> list[str]:
    """Tools run in each case's folder, but the user wrote paths from where they stand."""
    resolved = []
    for flag in flags:
        key, mark, value = flag.rpartition("@" if flag.startswith("@") else "=")
        looks_like_path = "/" in value or "." in value
        if looks_like_path and len(value) < 255 and Path(value).exists():
            value = str(Path(value).absolute())
        resolved.append(key + mark + value)
    return resolved


def conversions_in(flags: Sequence[str]) -> dict[str, str]:
    """Returns the flags that convert an element type, by that type."""
    given = ((flag, name, values_of(flags, flag)) for flag, name in _TYPE_CONVERSIONS.items())
    return {name: flag for flag, name, v in given if v and v[-1].lower() not in ("false", "0")}


def conversion_warnings(flags: Sequence[str], interface: Interface) -> list[str]:
    """An ONNX module keeps its declared types under these flags, and then misreads the bytes."""
    warnings = []
    for type_name, flag in conversions_in(flags).items():
        touched = [
            repr(slot.name)
            for slot in interface.slots
            if slot.dtype is not None and slot.dtype.name in (type_name, f"u{type_name}")
        ]
        if touched:
            warnings.append(
                f"--{flag} touches the {type_name} of {', '.join(touched)}: the module may "
                "misread those bytes, so a mismatch can come from the flag"
            )
    return warnings
