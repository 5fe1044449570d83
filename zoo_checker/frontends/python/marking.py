"""The decorator that makes a function a case. Users get it as `from zoo_runner import case`."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

Builder = Callable[[], Any]


@dataclass(frozen=True)
class PythonCase:
    name: str
    build: Builder
    tags: tuple[str, ...]
    rtol: float | None
    atol: float | None
    int_tolerance: int
    postprocess: Callable[..., Any] | None


# In the order of their definition, so that a loop can make cases too.
MARKED: list[PythonCase] = []


def case(
    function: Builder | None = None,
    *,
    name: str | None = None,
    tags: Iterable[str] = (),
    rtol: float | None = None,
    atol: float | None = None,
    int_tolerance: int = 0,
    postprocess: Callable[..., Any] | None = None,
) -> Any:
    """The function returns `model`, `(model, inputs)` or `(model, inputs, expected)`.

    A model is an onnx.ModelProto or a torch.nn.Module. `postprocess` is given the outputs as numpy
    arrays, and is applied to both IREE's and the expected ones before they are compared.
    """

    for tolerance in (rtol or 0, atol or 0, int_tolerance):
        if not isinstance(tolerance, int | float) or not 0 <= tolerance < math.inf:
            raise ValueError(f"a tolerance must be a number of 0 or more, not {tolerance!r}")

    def mark(build: Builder) -> Builder:
        labels = (tags,) if isinstance(tags, str) else tuple(tags)
        called = name or build.__name__
        MARKED.append(PythonCase(called, build, labels, rtol, atol, int_tolerance, postprocess))
        return build

    return mark(function) if function else mark
