"""What `reduce` costs on real models: Piper's dispatch, and wrong nodes planted in MiniLM.

It downloads both from the Hub.
"""

import json
import random
import re
import tempfile
import time
from pathlib import Path

import click
import onnx

import zoo_runner
from benchmarks.faulty_compiler import FAULT_FILE, possible_faults, write_toolchain
from benchmarks.running import conditions
from zoo_checker.results import Stage

_PIPER = "*ljspeech*"
_MINI_LM = "hf:Xenova/all-MiniLM-L6-v2:onnx/model.onnx"


def piper(folder: Path) -> None:
    history = folder / "history"
    run = zoo_runner.check("modern", models=[_PIPER], retries=0, history=history, keep_models=True)
    (result,) = run.results
    started = time.monotonic()
    written = zoo_runner.reduce(_PIPER, "modern", output=folder / "piper", history=history)
    seconds, once = time.monotonic() - started, result.seconds[Stage.COMPILE]
    form = written.forms[0]
    print(f"Piper: {form.file}, {len((form.text or '').splitlines())} lines, in {seconds:.0f} s")
    print(f"  {seconds / once:.2f} times one compilation, which took {once:.0f} s")


def mini_lm(folder: Path, faults: int, seed: int) -> None:
    history = folder / "history"
    zoo_runner.reproduce("model", _MINI_LM, output=folder / "sound", history=history)
    model = onnx.load(folder / "sound" / "model.onnx")
    names = {node.output[0]: node.name for node in model.graph.node}
    tools = write_toolchain(folder / "iree")
    possible = [fault for fault in possible_faults(model) if fault.kind != "constant"]
    for fault in random.Random(seed).sample(possible, faults):
        (tools / FAULT_FILE).write_text(json.dumps(fault), encoding="utf-8")
        try:
            written = zoo_runner.reduce(
                "model", _MINI_LM, iree=tools, output=folder / "wrong", history=history
            )
        except zoo_runner.SetupError as error:
            print(f"{fault}: changes no answer. {error}")
            continue
        said = " ".join(written.remarks)
        found = re.search(r"to (\d+) in (\d+) compilation", said)
        # That count leaves out the model's own compilation.
        size = f"{found[1]} node(s), {int(found[2]) + 1} compilations in all" if found else said
        is_named = re.search(f"go wrong is [^:]*{re.escape(repr(names[fault.where]))}", said)
        print(f"{fault}: {size}; {'the right node' if is_named else 'ANOTHER NODE'}")


@click.command(help=__doc__)
@click.option("--faults", default=5, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(faults: int, seed: int) -> None:
    print(conditions())
    with tempfile.TemporaryDirectory() as scratch:
        piper(Path(scratch))
        mini_lm(Path(scratch), faults, seed)


if __name__ == "__main__":
    main()
