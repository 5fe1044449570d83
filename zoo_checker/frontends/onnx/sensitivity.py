"""Asks onnxruntime what rounding does to a model, whole or piece by piece."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import onnx

from zoo_checker.errors import NotChecked
from zoo_checker.frontends.exchange import exchange, spreads_in
from zoo_checker.frontends.model import Model, Pieces, Sensitivity
from zoo_checker.frontends.onnx.importing import OPSET
from zoo_checker.frontends.onnx.model import load_proto, slot_of
from zoo_checker.frontends.onnx.pieces import Dataflow
from zoo_checker.results import Reason
from zoo_checker.toolchain.tensor_files import can_pass
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.spread import Spread
from zoo_checker.verification.tensors import DataSet, Tensor

_MEASURER = Path(__file__).with_name("measure_spread.py")
_TYPER = Path(__file__).with_name("infer_types.py")
# How far inputs and weights are moved, relative to themselves.
# One unit in the last place of f16.
_NARROW_STEP = 2**-10
# Some 30 units of f32, since a long sum gathers that much, in an order that the compiler chooses.
_FINE_STEP = 2**-18
# Enough to flip some of a quantizer's values for sure, as another order of sums may by chance.
_FLIPPING_STEP = 2**-12


def sensitivity_of(model: Model, data: DataSet, bench: Workbench) -> Sensitivity:
    flow = Dataflow(load_proto(model.path))
    step = _NARROW_STEP if flow.is_narrow else _FLIPPING_STEP if flow.has_steps else _FINE_STEP
    named = model.interface.by_name(data.inputs)
    spreads = spreads_in(exchange(_MEASURER, [model.path, str(step)], named, bench, warm=True))
    behind = flow.outputs_behind_steps()
    if spreads:
        # A flip may reach any element, and not only those that it did in the samples.
        spreads = tuple(s.evened() if n in behind else s for n, s in enumerate(spreads))
    return Sensitivity(spreads, behind, flow.is_narrow)


def pieces_of(
    model: Model, bench: Workbench, open_model: Callable[[Path], Model], *, finely: bool = False
) -> Pieces:
    proto, folder = load_proto(model.path), bench.folder / "shown"
    folder.mkdir()
    flow, types = Dataflow(proto), inner_types(model, bench)
    slots = map(slot_of, types.values())
    typed = {slot.name for slot in slots if can_pass(slot.dtype) and slot.shape is not None}
    cuts = flow.fine_cuts(typed) if finely else flow.cuts(typed)

    # The importer fails on a value that is both an output and in value_info.
    shown = set(cuts)
    inner = [value for value in proto.graph.value_info if value.name not in shown]
    del proto.graph.value_info[:]
    proto.graph.value_info.extend(inner)
    proto.graph.output.extend(types[name] for name in cuts)
    (folder / model.path.name).write_bytes(proto.SerializeToString())
    model.copy_companions(folder)
    step = _NARROW_STEP if flow.is_narrow else _FINE_STEP

    def references(values: Mapping[str, Tensor], bench: Workbench) -> Sequence[Spread]:
        exchanged = exchange(_MEASURER, [model.path, str(step)], values, bench, warm=True)
        if spreads := spreads_in(exchanged):
            return spreads
        raise NotChecked(
            Reason.REFERENCE, f"onnxruntime cannot run the pieces: {exchanged[0].summary}"
        )

    return Pieces(open_model(folder / model.path.name), flow.pieces(cuts), references)


def inner_types(model: Model, bench: Workbench) -> dict[str, onnx.ValueInfoProto]:
    """Returns the types that IREE's importer finds, by name."""
    file = bench.folder / "types.pb"
    ended = bench.run_onnx_helper(_TYPER, model.path, str(OPSET), file)
    if not ended.ok:
        raise NotChecked(Reason.REFERENCE, f"onnx cannot type its inner values: {ended.summary}")
    return {value.name: value for value in onnx.GraphProto.FromString(file.read_bytes()).value_info}
