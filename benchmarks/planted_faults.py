"""Plants faults in whole models, and counts the faults caught and the false alarms.

python -m benchmarks.planted_faults --conv version-RFB-640.onnx
"""

import json
import random
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import click
import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

from benchmarks.faulty_compiler import FAULT_FILE, Fault, plant, possible_faults, write_toolchain
from benchmarks.running import Runner, conditions
from benchmarks.small_decoder import decoder, write_f16, write_int8
from report.wording import outcome
from zoo_checker.frontends.onnx.model import inspect_model
from zoo_checker.results import Cause, Result, Status
from zoo_checker.sources.files import link_or_copy
from zoo_checker.verification.compare import outside
from zoo_checker.verification.generate import generate_inputs
from zoo_checker.verification.rounding import relative_error
from zoo_checker.verification.sizes import CHOICES, Choice, named_sizes
from zoo_checker.verification.tensors import Slot, Tensor
from zoo_checker.verification.tolerance import Bounds

_MINILM = "Xenova/all-MiniLM-L6-v2"
# A fault counts if it moves an output past the default tolerance, and by this many times what
# moving each weight by one unit in the last place does.
_MORE_THAN_ROUNDING = 3
_TOLERANCE = Bounds(1e-3, 1e-4)

Feed = dict[str, Tensor]


@dataclass(frozen=True)
class Trial:
    model: str
    name: str
    fault: Fault | None = None

    def judged(self, result: Result) -> str:
        if self.fault:
            return "caught" if result.cause is Cause.MISMATCH else "NOT CAUGHT"
        if result.status is not Status.PASSED:
            return "FALSE ALARM" if result.is_failure else "UNDECIDED"
        if not result.rounding:
            return "passed by tolerance"
        return "passed by pieces" if result.rounding.pieces else "passed by sensitivity"


def decoders(folder: Path) -> dict[str, Path]:
    paths = {f"decoder-{kind}": folder / f"decoder-{kind}.onnx" for kind in ("f32", "f16", "int8")}
    onnx.save(decoder(), paths["decoder-f32"])
    write_f16(paths["decoder-f32"], paths["decoder-f16"])
    write_int8(paths["decoder-f32"], paths["decoder-int8"])
    return paths


def _minilms(folder: Path) -> dict[str, Path]:
    from huggingface_hub import hf_hub_download

    whole, int8 = (
        Path(hf_hub_download(_MINILM, f"onnx/{n}.onnx")) for n in ("model", "model_quantized")
    )
    write_f16(whole, folder / "minilm-f16.onnx")
    return {"minilm-f32": whole, "minilm-f16": folder / "minilm-f16.onnx", "minilm-int8": int8}


def write_trials(
    models: dict[str, Path], folder: Path, faults: int, sound: int, seed: int
) -> list[Trial]:
    """Writes a case for each trial. Faults meet Zoo Runner's own inputs; sound runs get others."""
    trials = []
    for name, path in models.items():
        dice, slots = random.Random(f"{seed} {name}"), inspect_model(path).interface.inputs
        for number, fault in enumerate(islice(_real_faults(path, slots, dice), faults)):
            trials.append(Trial(name, f"{name}-fault-{number}", fault))
            placed = link_or_copy(path, folder / trials[-1].name / "model.onnx")
            placed.with_name(FAULT_FILE).write_text(json.dumps(fault), encoding="utf-8")
        for number in range(sound):
            trials.append(Trial(name, f"{name}-sound-{number}"))
            placed = link_or_copy(path, folder / trials[-1].name / "model.onnx")
            for position, tensor in enumerate(_other_inputs(slots, dice) if number else ()):
                np.save(placed.with_name(f"input_{position}.npy"), tensor)
    return trials


def _other_inputs(slots: Sequence[Slot], dice: random.Random) -> Sequence[Tensor]:
    batch, length, past = dice.randint(1, 4), dice.randint(2, 128), dice.randint(1, 30)
    sizes = named_sizes(slots, {}, Choice(batch, 224, 224, length, past))
    return generate_inputs(slots, sizes, seed=dice.randrange(2**32))


def _real_faults(path: Path, slots: Sequence[Slot], dice: random.Random) -> Iterator[Fault]:
    """Of each kind by turns, those that change onnxruntime's answer by more than rounding."""
    inputs = generate_inputs(slots, named_sizes(slots, {}, CHOICES[0]))
    feed = {slot.name: tensor for slot, tensor in zip(slots, inputs, strict=True)}
    right = _answer(onnx.load(path), feed)
    noise = max(_change(_answer(_jittered(path, seed), feed), right) for seed in range(3))
    by_kind: dict[str, list[Fault]] = {}
    for fault in possible_faults(onnx.load(path)):
        by_kind.setdefault(fault.kind, []).append(fault)
    for kind in cycle(by_kind.values()):
        if not any(by_kind.values()):
            return
        while kind:
            fault, model = kind.pop(dice.randrange(len(kind))), onnx.load(path)
            plant(fault, model)
            wrong = _answer(model, feed)
            if _change(wrong, right) > _MORE_THAN_ROUNDING * noise and any(
                outside(one, other, _TOLERANCE).any()
                for one, other in zip(wrong, right, strict=True)
            ):
                yield fault
                break


def _jittered(path: Path, seed: int) -> onnx.ModelProto:
    model, dice = onnx.load(path), np.random.default_rng(seed)
    for tensor in model.graph.initializer:
        values = numpy_helper.to_array(tensor)
        if values.dtype.kind == "f" and values.size > 8:
            towards = np.where(dice.random(values.shape) < 0.5, -np.inf, np.inf).astype(
                values.dtype
            )
            tensor.CopyFrom(numpy_helper.from_array(np.nextafter(values, towards), tensor.name))
    return model


def _answer(model: onnx.ModelProto, feed: Feed) -> list[Tensor]:
    """Empty if a fault has made the model invalid."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    try:
        return list(
            onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)
        )
    except Exception:  # noqa: BLE001 - onnxruntime's errors share no base class
        return []


def _change(answer: Sequence[Tensor], right: Sequence[Tensor]) -> float:
    """0 for an answer of another shape: such a fault is too easy."""
    if [x.shape for x in answer] != [x.shape for x in right]:
        return 0
    return max(map(relative_error, answer, right))


@click.command(help=__doc__)
@click.option("--conv", type=click.Path(exists=True, path_type=Path), help="A model of the zoo.")
@click.option("--only", default="", help="Only the models whose names hold this.")
@click.option("--faults", default=9, help="For each model.")
@click.option("--sound", default=9, help="Runs without a fault, for each model.")
@click.option("--seed", default=0)
def main(conv: Path | None, only: str, faults: int, sound: int, seed: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        models = {**_minilms(folder), **decoders(folder), **({conv.stem: conv} if conv else {})}
        models = {name: path for name, path in models.items() if only in name}
        trials = write_trials(models, folder / "trials", faults, sound, seed)
        runner = Runner(folder / "runner")
        runner.seconds("-s", folder / "trials", "--iree", write_toolchain(folder / "iree"))
        results = {result.case.partition("/")[2]: result for result in runner.last_run().results}

    print(conditions())
    counts: dict[str, Counter[str]] = {name: Counter() for name in (*models, "all")}
    for trial in trials:
        result = results[trial.name]
        word = trial.judged(result)
        for name in (trial.model, "all"):
            counts[name][word] += 1
        if word.isupper():
            print(f"{word}: {trial.name}, {trial.fault}: {outcome(result)}: {result.message}")
            print(f"  {result.rounding}")
    for name, counted in counts.items():
        print(f"{name}: {', '.join(f'{count} {word}' for word, count in sorted(counted.items()))}")


if __name__ == "__main__":
    main()
