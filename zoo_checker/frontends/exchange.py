"""Tensors to and from a helper program of ours, as inputs.pickle and outputs.pickle in a folder.

Not as onnx's tensors: onnx takes longer to load than most helpers take to work.
"""

import pickle
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np

from zoo_checker.errors import InputsRejected, NoAnswer, NotChecked
from zoo_checker.frontends.model import Answer, Model
from zoo_checker.processes.child import Exit
from zoo_checker.processes.warm import Program
from zoo_checker.results import Reason, SecondOpinion
from zoo_checker.toolchain.failures import answered
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.spread import Spread
from zoo_checker.verification.tensors import Tensor, is_exact, type_text

Exchanged = tuple[Exit, tuple[Tensor, ...]]
# The status of a reference runtime that has loaded the model, and refuses the inputs.
REJECTS_INPUTS = 3


def exchange(
    script: Path,
    arguments: Sequence[str | Path],
    inputs: Sequence[Tensor] | Mapping[str, Tensor],
    bench: Workbench,
    *,
    warm: bool | Program = False,
) -> Exchanged:
    """The folder is the script's first argument. There are outputs only if it ended well."""
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        with Path(folder, "inputs.pickle").open("wb") as given:
            pickle.dump(inputs, given)
        ended = answered(bench.run_helper(script, folder, *arguments, warm=warm), script)
        outputs = Path(folder, "outputs.pickle")
        if not (ended.ok and outputs.exists()):
            return ended, ()
        with outputs.open("rb") as returned:
            return ended, tuple(pickle.load(returned))


def spreads_in(exchanged: Exchanged) -> tuple[Spread, ...] | None:
    """For a helper that returns spreads in place of tensors. None if it failed."""
    if exchanged[0].exceeded:
        raise NoAnswer(Reason.TOOLCHAIN, f"our helper was {exchanged[0].summary}")
    return cast("tuple[Spread, ...]", exchanged[1]) or None


def usable_as_reference(model: Model, who: str, exchanged: Exchanged) -> tuple[Tensor, ...]:
    def unusable(why: str, kind: type[NotChecked] = InputsRejected) -> NotChecked:
        return kind(Reason.REFERENCE, f"{model.path} has no stored outputs, and {who} {why}")

    ended, outputs = exchanged
    if not ended.ok:
        kind = InputsRejected if ended.code == REJECTS_INPUTS else NotChecked
        raise unusable(f"cannot run it: {ended.summary}", kind)
    for slot, output in zip(model.interface.outputs, outputs, strict=True):
        if not slot.accepts(output):
            found = type_text(output.dtype, output.shape)
            raise unusable(f"gives {found} where {slot.name!r} is {slot}")
    if nothing := proves_nothing(outputs):
        raise unusable(f"gives only {nothing} here, which proves nothing")
    return outputs


def opinion_of(who: str, exchanged: Exchanged, answer: Answer, bench: Workbench) -> SecondOpinion:
    """On an answer that differs from the stored outputs."""
    ended, outputs = exchanged
    if not ended.ok:
        bench.note(f"no second opinion, as {who} cannot run it: {ended.summary}")
        return SecondOpinion.UNAVAILABLE
    if answer.matches(outputs, answer.data.outputs):
        return SecondOpinion.REFERENCE
    return SecondOpinion.IREE if answer.matches(answer.actual, outputs) else SecondOpinion.NEITHER


def proves_nothing(outputs: Sequence[Tensor]) -> str | None:
    filled = [output for output in outputs if output.size]
    floats = [output for output in filled if not is_exact(output.dtype)]
    if not filled or (floats and all(np.isnan(output).all() for output in floats)):
        return "NaN" if filled else "empty tensors"
    return None
