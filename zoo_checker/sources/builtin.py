"""The `ops` and `light` cases, written out from the installed onnx package."""

import json
import logging
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

from zoo_checker.config.settings import Tolerance
from zoo_checker.errors import SetupError
from zoo_checker.locking import locked
from zoo_checker.processes.child import Limits, run
from zoo_checker.results import Source
from zoo_checker.sources.case import MODEL_TIMEOUT, OPERATOR_TIMEOUT, Case, Listing

logger = logging.getLogger(__name__)

_WRITER = Path(__file__).with_name("write_builtin_cases.py")
_TIMEOUTS = {"ops": OPERATOR_TIMEOUT, "light": MODEL_TIMEOUT}


def list_builtin(suite: str, workdir: Path) -> Listing:
    revision = version("onnx")
    folder = workdir / suite / f"onnx-{revision}"
    index = folder / "index.json"
    with locked(folder):
        if not index.exists():
            logger.info("Writing the %s cases of onnx %s (once)", suite, revision)
            shutil.rmtree(folder, ignore_errors=True)
            ended = run([sys.executable, "-P", _WRITER, suite, folder], Limits(seconds=600))
            if not ended.ok:
                shutil.rmtree(folder, ignore_errors=True)
                raise SetupError(f"cannot write the {suite} cases to {folder}: {ended.summary}")
    cases = tuple(
        Case(
            id=f"{suite}/{name}",
            location=f"{folder}/{name}/model.onnx",
            size=entry["size"],
            tolerance=Tolerance(entry["rtol"], entry["atol"]),
            timeout=_TIMEOUTS[suite],
            vetted=True,
        )
        for name, entry in sorted(json.loads(index.read_bytes()).items())
    )
    # The version is no part of the origin: a case that a newer onnx drops has been removed.
    source = Source(
        prefix=suite,
        origin="onnx",
        revision=revision,
        arguments=("-s", suite),
        listing=tuple(case.id for case in cases),
    )
    return Listing(source, cases)
