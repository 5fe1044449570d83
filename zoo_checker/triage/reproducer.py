"""A folder that repeats a result with IREE's stock tools alone."""

import json
import os
import platform
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path

from zoo_checker.config.settings import DefaultTolerance
from zoo_checker.errors import NotChecked
from zoo_checker.execution.plan import libraries
from zoo_checker.processes.child import Limits
from zoo_checker.results import Cause, Stage, Toolchain
from zoo_checker.toolchain.commands import MODULE_FILE, compile_command
from zoo_checker.toolchain.invoking import call_with_inputs
from zoo_checker.toolchain.locate import is_one_shell_word
from zoo_checker.toolchain.releases import NIGHTLY_LINKS
from zoo_checker.toolchain.tensor_files import raw_bytes
from zoo_checker.toolchain.torch_mlir import IMPORTER
from zoo_checker.triage.expected import description, room_for_rounding, tolerances
from zoo_checker.triage.lab import Examined, Lab
from zoo_checker.triage.script import SCRIPT, Call, Script, write_executable
from zoo_checker.triage.trial import RUNNING, discrepancy
from zoo_checker.verification.stored import write_set
from zoo_checker.verification.tensors import DataSet
from zoo_checker.verification.tolerance import usual_bounds

_BUNDLED = Path(__file__).with_name("bundled")
_CASE_FOLDER = "case"


@dataclass(frozen=True)
class Reproducer:
    folder: Path
    # Those that lead to the result, as they are in the script.
    commands: list[list[str]]
    versions: str
    # Why there are no inputs and outputs.
    without_data: str | None
    # What the script did instead, if it did not repeat the result.
    discrepancy: str | None = None


def write_reproducer(
    lab: Lab, examined: Examined, toolchain: Toolchain, *, tries_script: bool = True
) -> Reproducer:
    """In a folder of the lab's. With `tries_script`, the script is run once, in a copy."""
    folder, result, bench = lab.new_folder(), examined.result, examined.bench
    mlir_file = examined.prepared.model.mlir_file
    importing = _place_model(examined, folder)
    compiling = with_own_files(compile_command(examined.stages.target, mlir_file), folder)
    try:
        calls, without_data = _place_data(examined, folder), None
    except NotChecked as problem:
        calls, without_data = [], str(problem)
    limits = replace(
        bench.limits, memory=bench.limits.memory if result.cause is Cause.MEMORY else None
    )
    if limits.memory:
        shutil.copyfile(_BUNDLED / "within_memory.py", folder / "within_memory.py")
    script = Script(
        case=result.case,
        tool_folders=_tool_folders(examined),
        limits=limits,
        mlir_file=mlir_file,
        importing=importing,
        compiling=compiling,
        calls=calls,
        driver=examined.task.target.accelerator,
        postprocesses=examined.prepared.model.postprocess is not None,
    )
    write_executable(folder / SCRIPT, script.text())
    (folder / "case.toml").write_text(_configuration(examined), encoding="utf-8")
    versions = _versions(toolchain, examined.prepared.model.converter_versions)
    (folder / "versions.txt").write_text(versions, encoding="utf-8")

    commands = [*importing, *([compiling] if result.stage is not Stage.IMPORT else [])]
    commands += [list(call.command) for call in calls if result.stage in RUNNING]
    # Each of these may take the time limit: import, compile, and two runs for each data set.
    patience = Limits((2 + 2 * len(calls)) * (limits.seconds + 10) + 600)
    instead = discrepancy(lab, examined, folder, patience) if tries_script else None
    return Reproducer(folder, commands, versions, without_data, instead)


def _place_model(examined: Examined, folder: Path) -> list[list[str]]:
    """Returns the commands that import it there."""
    model, bench = examined.prepared.model, examined.bench
    left_out = [MODULE_FILE, *([model.mlir_file] if examined.result.stage is Stage.IMPORT else [])]
    for pattern in ("model*", "*.py"):
        for file in bench.folder.glob(pattern):
            if file.is_file() and file.name not in left_out:
                shutil.copyfile(file, folder / file.name)
    commands = list(map(list, examined.stages.import_commands))
    for command in commands:
        if "--data-dir" in command:
            command[command.index("--data-dir") + 1] = "."
    # Others are named by flags, and come along with those.
    if commands:
        model.copy_companions(folder)
    return commands


def _place_data(examined: Examined, folder: Path) -> list[Call]:
    data, target = examined.prepared.data, examined.task.target
    verification = examined.prepared.verification
    calls, expected, copies = [], [], data.model.copy_flag_file(folder)
    for number, data_set in enumerate(verification.data_sets(examined.bench)):
        if copies is None:
            # Stored outputs would be held against IREE even where they are undefined.
            stored = replace(data_set, outputs=()) if verification.undefined else data_set
            write_set(folder / f"test_data_set_{number}", data.model.interface, stored)
        outputs = _place_outputs(examined, data_set, number, folder)
        command = call_with_inputs(target, data.model.function, data_set, number, folder)
        command = with_own_files([*command, *data.model.run_flags], folder, copies)
        calls.append(Call(command, [str(output["actual"]) for output in outputs]))
        expected.append(outputs)
    if not target.device:
        return []
    (folder / "expected.json").write_text(json.dumps(expected, indent=1), encoding="utf-8")
    shutil.copyfile(_BUNDLED / "compare.py", folder / "compare.py")
    _place_postprocessing(examined, folder)
    return calls


def _place_postprocessing(examined: Examined, folder: Path) -> None:
    data, verification = examined.prepared.data, examined.prepared.verification
    verdict = verification.verdict
    if not verdict.postprocess:
        return
    own, *_ = files = data.model.postprocess_files
    for file in files:
        place = folder / _CASE_FOLDER / file.relative_to(own.parent)
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, place)
    bounds = [
        [
            tolerances(x, verdict.processed_bounds(x, is_extra=one.is_extra), one.is_extra)
            for x in verdict.postprocess(one.outputs)
        ]
        for one in verification.data_sets(examined.bench)
    ]
    about = {
        "file": f"{_CASE_FOLDER}/{own.name}",
        "case": examined.task.case.entry,
        "bounds": bounds,
    }
    (folder / "postprocess.json").write_text(json.dumps(about, indent=1), encoding="utf-8")
    shutil.copyfile(_BUNDLED / "postprocess.py", folder / "postprocess.py")


def _place_outputs(
    examined: Examined, data_set: DataSet, number: int, folder: Path
) -> list[dict[str, object]]:
    model, outputs = examined.prepared.model, []
    random = model.random_outputs(data_set)
    masks = examined.prepared.verification.undefined.get(data_set.name)
    expected, roundings = room_for_rounding(examined, data_set, folder / f"set{number}_rounding")
    judge = examined.prepared.verification.judge
    tiny = examined.prepared.verification.guard.atols_beyond_doubt(data_set)
    rows = zip(model.interface.outputs, expected, judge.of(data_set).bounds, strict=True)
    for position, (slot, tensor, bounds) in enumerate(rows):
        files = {"actual": "output", "expected": "expected"}
        files = {key: f"set{number}_{role}_{position}.bin" for key, role in files.items()}
        (folder / files["expected"]).write_bytes(raw_bytes(tensor))
        about = {"name": slot.name, "by_value": position not in random and not model.postprocess}
        about |= {"atol_beyond_doubt": tiny[position]} if position in tiny else {}
        if masks and masks[position].shape == tensor.shape:
            files["undefined"] = f"set{number}_undefined_{position}.bin"
            (folder / files["undefined"]).write_bytes(masks[position].tobytes())
        described = description(tensor, bounds, data_set.is_extra)
        outputs.append(about | files | described | roundings.get(position, {}))
    return outputs


def with_own_files(
    command: Sequence[str], folder: Path, copies: Mapping[Path, str] | None = None
) -> list[str]:
    """A file that a flag names, such as a tuning spec, comes along, unless it is among `copies`."""
    words = []
    for position, word in enumerate(command):
        found = re.search(r"(?:^|[=@])(/.*)", word)
        is_file = found and os.path.isfile(found[1])  # noqa: PTH113 - pathlib raises for a long word
        # Not a program, which would be parted from its libraries.
        if found and is_file and not os.access(found[1], os.X_OK):
            if not (name := (copies or {}).get(Path(found[1]))):
                name = f"flag{position}-{Path(found[1]).name}"
                shutil.copy(found[1], folder / name)
            word = f"{word[: found.start(1)]}./{name}"
        words.append(word)
    return words


def _tool_folders(examined: Examined) -> list[Path]:
    """Not those from which the stock compiler could not start its linker."""
    tools, torch_mlir = examined.tools, examined.task.settings.torch_mlir
    paths = [tools.compiler, tools.runtime, Path(tools.importer[0]), Path(sys.executable)]
    paths += [Path(torch_mlir, "bin", IMPORTER)] if torch_mlir else []
    return list(dict.fromkeys(path.parent for path in paths if path and is_one_shell_word(path)))


def _versions(toolchain: Toolchain, converters: Sequence[str]) -> str:
    lines = [
        f"IREE {toolchain.build or toolchain.version} @ {toolchain.commit or 'unknown commit'}"
    ]
    lines += [f"{name} {version}" for name, version in libraries().items()]
    lines += [pin.replace("==", " ") for pin in converters]
    lines.append(f"{platform.system()} {platform.machine()}")
    if toolchain.release:
        wheels = " ".join(
            f"iree-base-{part}=={toolchain.release}" for part in ("compiler", "runtime")
        )
        links = f" --find-links {NIGHTLY_LINKS}" if "rc" in toolchain.release else ""
        others = " ".join([f"onnx=={libraries()['onnx']}", *converters])
        lines.append(f"pip install {wheels} {others}{links}")
    return "".join(f"{line}\n" for line in lines)


def _configuration(examined: Examined) -> str:
    """Has only the tolerances that are not the default, since one that is set decides alone."""
    prepared, users = examined.prepared, examined.task.settings.tolerance
    own = prepared.model.tolerance or examined.task.case.tolerance
    chosen = [users] if isinstance(own, DefaultTolerance) else [users, own]
    usual = [usual_bounds(slot.dtype) for slot in prepared.model.interface.outputs]
    lines = ['sources = ["case=."]']
    # Of several floats' the strictest. That of a boolean is always 0.
    for key, name, pick in (
        ("rtol", "rtol", min),
        ("atol", "atol", min),
        ("int_tolerance", "integer", max),
    ):
        values, of = [getattr(bounds, name) for bounds in prepared.bounds], attrgetter(name)
        if values and (values != list(map(of, usual)) or any(of(x) is not None for x in chosen)):
            lines.append(f"{key} = {pick(values)!r}")
    return "".join(f"{line}\n" for line in lines)
