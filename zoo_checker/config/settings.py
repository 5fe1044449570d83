"""What the user asked of a case, put together from the places that have a say."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

MODES = ("onnx", "turbine", "fx")
DTYPES = ("fp32", "fp16", "bf16")


@dataclass(frozen=True, slots=True)
class Tolerance:
    """None leaves the choice to the case, and then to the element type."""

    rtol: float | None = None
    atol: float | None = None
    integer: int | None = None


@dataclass(frozen=True, slots=True)
class DefaultTolerance(Tolerance):
    """One that Zoo Runner chose. Unlike a user's or a case's, it leaves room for rounding."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    name: str | None = None
    compile_args: tuple[str, ...] = ()
    run_args: tuple[str, ...] = ()
    device: str | None = None
    compile_only: bool = False
    static: bool = False
    dimensions: dict[str, int] = field(default_factory=dict)
    tolerance: Tolerance = Tolerance()
    timeout: float | None = None
    memory_limit: int | None = None
    mode: str = MODES[0]
    dtype: str | None = None
    torch_mlir: str | None = None
    torch_to_linalg: bool = False
    tosa_reference: bool = False
    # The values of generated inputs, by name and as typed.
    inputs: dict[str, str] = field(default_factory=dict)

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


def settings_from(layers: Iterable[Layer]) -> Settings:
    """A later layer overrides an earlier one, but flags, dimensions and inputs add up."""
    said: Layer = {"compile_args": (), "run_args": (), "dimensions": {}, "inputs": {}}
    for layer in layers:
        said |= {
            **layer,
            "compile_args": (*said["compile_args"], *layer.get("compile_args", ())),
            "run_args": (*said["run_args"], *layer.get("run_args", ())),
            "dimensions": said["dimensions"] | layer.get("dimensions", {}),
            "inputs": said["inputs"] | layer.get("inputs", {}),
        }
    tolerance = Tolerance(
        said.pop("rtol", None), said.pop("atol", None), said.pop("int_tolerance", None)
    )
    return Settings(tolerance=tolerance, **said)
