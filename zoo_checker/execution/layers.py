"""Measures the error at each layer of a model that answers wrongly."""

from collections.abc import Mapping
from dataclasses import dataclass

from zoo_checker.errors import IreeFailure, NotChecked
from zoo_checker.execution.instrumented import Instrumented, remove_instrumented
from zoo_checker.execution.stages import Prepared
from zoo_checker.frontends.model import Piece
from zoo_checker.results import Layer, Layers, Mismatch, Reason
from zoo_checker.verification.rounding import is_sound_piece, relative_error, two_digits
from zoo_checker.verification.tensors import DataSet, Tensor, excused


@dataclass(frozen=True)
class LayerErrors:
    layers: Layers
    # The nodes of the culprit.
    piece: Piece | None


def measure_layers(prepared: Prepared, mismatch: Mismatch) -> LayerErrors | None:
    """Compiles the model once more. None if it has no inner value to show.

    Raises IreeFailure or NotChecked if the values cannot be had.
    """
    judge = prepared.verification.judge
    data_sets = prepared.data.data_sets(judge.bench.off_the_record())
    data = next(one for one in data_sets if one.name == mismatch.data_set)
    if prepared.model.random_outputs(data):
        raise NotChecked(Reason.UNSUPPORTED, "some of its values are random")
    try:
        return _measure(prepared, data, finely=True)
    except IreeFailure:
        # So many outputs may break the compiler in another way.
        return _measure(prepared, data, finely=False)
    finally:
        remove_instrumented(judge.bench)


def _measure(prepared: Prepared, data: DataSet, *, finely: bool) -> LayerErrors | None:
    judge = prepared.verification.judge
    shown = Instrumented.build(prepared.data, judge.target, judge.bench, finely=finely)
    if not shown.shows_more:
        return None
    values, references = shown.values(data, ()), _references(shown, data)
    pieces, rows = shown.cut.pieces, []
    undefined = shown.undefined(data) if judge.excuses_undefined else {}

    def defined(name: str) -> Tensor:
        return excused(values[name], references[name], undefined.get(name))

    for piece, spread in zip(pieces, shown.cut.references(values, shown.bench), strict=True):
        actual = excused(values[piece.value], spread.reference, undefined.get(piece.value))
        own = two_digits(relative_error(actual, spread.reference))
        accumulated = two_digits(relative_error(defined(piece.value), references[piece.value]))
        is_wrong = is_sound_piece(actual, spread, is_quantized=piece.is_quantized) is False
        rows.append(Layer(piece.nodes[-1], piece.operator, piece.name, own, accumulated, is_wrong))
    outputs = [defined(slot.name) for slot in prepared.model.interface.outputs]
    is_right = prepared.verification.compare(outputs, data.outputs, data).matches
    layers = Layers(rows=tuple(rows), is_right_when_shown=is_right)
    return LayerErrors(layers, pieces[rows.index(layers.culprit)] if layers.culprit else None)


def _references(shown: Instrumented, data: DataSet) -> Mapping[str, Tensor]:
    model = shown.cut.model
    if (spreads := model.sensitivity(data, shown.bench).spreads) is None:
        raise NotChecked(Reason.REFERENCE, "the reference cannot compute its inner values")
    pairs = zip(model.interface.outputs, spreads, strict=True)
    return {slot.name: spread.reference for slot, spread in pairs}
