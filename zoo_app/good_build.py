"""Holds a wrong answer against a build or a target that answers rightly, dispatch by dispatch."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace

from report.wording import outcome
from zoo_app.attachments import Attachments
from zoo_app.one_case import CaseUnderTest
from zoo_checker.errors import SetupError
from zoo_checker.results import Status
from zoo_checker.toolchain.commands import MLIR_FILE
from zoo_checker.triage.divergence import find_divergence
from zoo_checker.triage.lab import Examined, Lab
from zoo_checker.triage.reproducer import write_reproducer
from zoo_checker.triage.script import SCRIPT
from zoo_checker.triage.small_forms import DISPATCH_FILE, SmallForm

logger = logging.getLogger(__name__)

_FOLDER = "dispatch"
_OF_THE_TARGET = ("compile_args", "run_args", "device")


@dataclass(frozen=True)
class GoodBuild:
    """What differs from the failing check. Either may be left out."""

    iree: str | None = None
    compile_args: Sequence[str] = ()

    def for_case(self, bad: CaseUnderTest) -> CaseUnderTest:
        request = bad.request.with_iree(self.iree)
        if self.compile_args:
            flags = {k: v for k, v in request.flags.items() if k not in _OF_THE_TARGET}
            request = replace(request, flags=flags | {"compile_args": tuple(self.compile_args)})
        good = CaseUnderTest.of(request, bad.task.case)
        if not good.task.target.device:
            raise SetupError("the good build or target has no device to run on")
        return good


def attach_divergence(
    lab: Lab, bad: CaseUnderTest, good: CaseUnderTest, failures: Sequence[Examined], to: Attachments
) -> str:
    """Traces the first of `failures` that the good one passes. Returns what it found, in words."""
    logger.info("Comparing the dispatches with those of the good build or target")
    for failure in failures:
        control = lab.examine(replace(good.task, case=failure.task.case), good.setup.tools)
        if control.result.status is Status.PASSED:
            break
    else:
        ending = outcome(control.result)
        return f"No dispatches were compared, as the good one does not pass: {ending}."
    found = find_divergence(lab, control, lab.adopt(failure))
    if failure is not failures[-1]:
        found = replace(found, sentence=f"In the reduced model: {found.sentence}")
    if not found.alone:
        return found.sentence.strip()
    reproducer = write_reproducer(lab, found.alone, bad.setup.toolchain)
    if reproducer.discrepancy:
        return f"{found.sentence} Cut out, it did not fail twice: {reproducer.discrepancy}"
    file = lab.new_folder() / DISPATCH_FILE
    shutil.copyfile(reproducer.folder / MLIR_FILE, file)
    what, log = "the first dispatch whose results differ", "\n".join(found.alone.bench.log)
    to.forms.append(SmallForm(file, ["sh", f"{_FOLDER}/{SCRIPT}"], what, log))
    to.folders[_FOLDER] = reproducer.folder
    return f"{found.sentence} The folder {_FOLDER} runs it alone, with its inputs."
