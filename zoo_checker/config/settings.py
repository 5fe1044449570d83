"""The settings that decide how a case is checked, and how the layers that give them merge."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from zoo_checker.config import values
from zoo_checker.config.declaring import Scope, option, options_of
from zoo_checker.config.value_types import (
    DURATION,
    SWITCH,
    TEXT,
    Choice,
    Count,
    Pairs,
    Quantity,
    Switch,
    Text,
    Words,
)

MODES = ("onnx", "turbine", "fx")
DTYPES = ("fp32", "fp16", "bf16")
_TOLERANCE = Quantity(values.tolerance)


@dataclass(frozen=True, slots=True)
class Tolerance:
    """None leaves the choice to the case, and then to the element type."""

    rtol: float | None = option(
        "--rtol", _TOLERANCE, "Relative tolerance; 0 is exact.", scope=Scope.CASE, metavar="X"
    )
    atol: float | None = option(
        "--atol", _TOLERANCE, "Absolute tolerance; 0 is exact.", scope=Scope.CASE, metavar="X"
    )
    integer: int | None = option(
        "--int-tolerance",
        Count(0, 2**63),
        "How far integers may be off.",
        scope=Scope.CASE,
        metavar="N",
        key="int_tolerance",
    )


@dataclass(frozen=True, slots=True)
class DefaultTolerance(Tolerance):
    """One that Zoo Runner chose. Unlike a user's or a case's, it leaves room for rounding."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    name: str | None = option(
        "--name", TEXT, "The configuration's name in history.", scope=Scope.FILE, metavar="NAME"
    )
    compile_args: tuple[str, ...] = option(
        "-c --compile-args",
        Words(),
        "Passed to iree-compile. Without a target among them: the CPU.",
        scope=Scope.CASE,
        metavar="ARGS",
    )
    run_args: tuple[str, ...] = option(
        "--run-args", Words(), "Passed to iree-run-module.", scope=Scope.CASE, metavar="ARGS"
    )
    device: str | None = option(
        "--device", TEXT, "The device for iree-run-module.", scope=Scope.FILE, metavar="NAME"
    )
    compile_only: bool = option(
        "-C --compile-only", SWITCH, "Stop after compile.", scope=Scope.CASE
    )
    static: bool = option(
        "--static", SWITCH, "Fix dynamic dimensions before import.", scope=Scope.CASE
    )
    dimensions: dict[str, int] = option(
        "--dim",
        Pairs(lambda text, _: values.dimension(text)),
        "The size of a dynamic dimension in generated inputs; INPUT:AXIS if it has no name. "
        "Repeatable.",
        scope=Scope.CASE,
        metavar="NAME=SIZE",
    )
    inputs: dict[str, str] = option(
        "--input",
        Pairs(values.given_input),
        "A number, a list or @FILE.npy for a generated input. Repeatable.",
        scope=Scope.CASE,
        metavar="NAME=VALUE",
    )
    tolerance: Tolerance = Tolerance()
    timeout: float | None = option(
        "--timeout",
        DURATION,
        "For each stage of each case. Default: 60 for op cases, 1800 for models.",
        scope=Scope.CASE,
        metavar="SECONDS",
    )
    memory_limit: int | None = option(
        "--memory-limit",
        Quantity(values.size),
        "For each stage, such as 4G.",
        scope=Scope.CASE,
        metavar="SIZE",
    )
    mode: str = option(
        "--mode",
        Choice(*MODES),
        "How PyTorch modules reach IREE. Default: onnx.",
        scope=Scope.FILE,
        default=MODES[0],
    )
    dtype: str | None = option(
        "--dtype", Choice(*DTYPES), "Cast PyTorch modules and their inputs.", scope=Scope.FILE
    )
    torch_mlir: str | None = option(
        "--torch-mlir",
        Text(values.version_or_folder),
        "Import ONNX with this torch-mlir.",
        metavar="DIR",
    )
    torch_to_linalg: bool = option("--torch-to-linalg", SWITCH, "And lower to linalg with it too.")
    tosa_reference: bool = option(
        "--tosa-reference",
        SWITCH,
        "Run TFLite models in the TOSA reference model even if they pass.",
        scope=Scope.FILE,
    )

    @property
    def route(self) -> tuple[str, ...]:
        lowering = "torch-to-linalg" if self.torch_to_linalg else "torch-mlir"
        mode = self.mode if self.mode != MODES[0] else None
        return tuple(filter(None, (self.torch_mlir and lowering, mode, self.dtype)))

    @property
    def has_flags(self) -> bool:
        return bool(self.compile_args or self.run_args or self.device)


# What one place says, by the names of a configuration file's keys.
Layer = dict[str, Any]


_DECLARED, _TOLERANCE_KEYS = options_of(Settings), tuple(options_of(Tolerance))


def settings_from(layers: Iterable[Layer]) -> Settings:
    """Merges layers. A later one overrides an earlier, but flags, dimensions and inputs add up."""
    merged: Layer = {}
    for layer in layers:
        for key, value in layer.items():
            value_type = _DECLARED[key].type
            merged[key] = value_type.merge(merged.get(key, value_type.unset), value)
    tolerance = Tolerance(*(merged.pop(key, None) for key in _TOLERANCE_KEYS))
    return Settings(tolerance=tolerance, **merged)


def flags_for(layer: Layer) -> list[str]:
    """Returns the words of a command line that says what `layer` says."""
    switches_last = sorted(_DECLARED.values(), key=lambda o: isinstance(o.type, Switch))
    return [
        word
        for one in switches_last
        if (value := layer.get(one.key, one.type.unset)) != one.type.unset
        for word in one.type.spell(one.flags[0], value)
    ]
