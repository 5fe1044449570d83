"""One case through fetch, import, compile, run and verify. Whatever happens, it gets a result."""

import dataclasses
import errno
import logging
import shutil
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from zoo_checker.config.settings import Tolerance
from zoo_checker.errors import IreeFailure, NotChecked, lack_of_threads
from zoo_checker.execution.case_data import CaseData, plan_data
from zoo_checker.execution.confirming import as_flaky
from zoo_checker.execution.layers import measure_layers
from zoo_checker.execution.logbook import UNPACKED, outcome_of
from zoo_checker.execution.rounding import RoundingJudge
from zoo_checker.execution.stages import Prepared, Stages
from zoo_checker.execution.task import Outcome, Span, Task, unchecked
from zoo_checker.execution.upgrading import FirstRules
from zoo_checker.execution.verdict import Verdict
from zoo_checker.execution.verifying import Verification
from zoo_checker.execution.zeros import GuardAgainstZeros
from zoo_checker.frontends.model import Imported, Model, OpenRequest
from zoo_checker.frontends.registry import frontend_for
from zoo_checker.results import (
    RULES,
    Cause,
    Reason,
    Reference,
    Result,
    Stage,
    Status,
    Target,
    ZooFile,
)
from zoo_checker.sources.fetch import fetch
from zoo_checker.sources.transfers import Transfers
from zoo_checker.toolchain.commands import DUMP_DISPATCHES, MODULE_FILE
from zoo_checker.toolchain.compiling import compile_module
from zoo_checker.toolchain.demotion import DEMOTION, may_hold_f64, with_default_demotion
from zoo_checker.toolchain.flags import conversion_warnings, values_of
from zoo_checker.toolchain.latency import time_call
from zoo_checker.toolchain.statistics import take_counts
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.tolerance import (
    Bounds,
    bounds_for,
    has_default_atol,
    leaves_room_for_rounding,
)

logger = logging.getLogger(__name__)

_AT_A_LIMIT = (errno.EAGAIN, errno.EMFILE, errno.ENFILE)
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class CaseCheck:
    def __init__(self, task: Task, transfers: Transfers, bench: Workbench) -> None:
        self._task = task
        self._case = task.case
        self._settings = task.settings
        self._span = task.span or Span()
        self._transfers = transfers
        self.stages = Stages(task.target)
        self._bench = bench
        self._data_folders: Sequence[Path] = ()
        self._failure_with_threads: IreeFailure | None = None
        # Filled in stage by stage, so that a failure keeps what was learnt before it.
        self._result = Result(
            case=task.case.id,
            status=Status.ERROR,
            rules=RULES,
            timeout=bench.limits.seconds,
            memory_limit=bench.limits.memory,
        )

    def outcome(self) -> Outcome:
        tools = self._bench.tools
        if not tools.replaced_file():
            self._conclude(self._run_stages)
            self._measure_layers()
            self._note_if_corrected()
            if prepared := self.stages.prepared:
                self._result = prepared.first_rules.comparable(self._result, self._task)
        # Only a case that began and ended before the change is sure to have had the run's build.
        if file := tools.replaced_file():
            message = f"{file} was replaced during the run, as by a rebuild"
            return unchecked(self._task, Reason.INTERRUPTED, message)
        outcome = outcome_of(self._result, self._task, self._bench)
        if self._failure_with_threads and self._result.status is Status.PASSED:
            self._bench.stage = Stage.COMPILE
            self._update(verified=None, within_rounding=False)
            self._set_failure(self._failure_with_threads)
            return as_flaky(outcome, outcome_of(self._result, self._task, self._bench))
        return outcome

    def _conclude(self, stages: Callable[[], None]) -> None:
        """Gives the result its status, however the stages end."""
        try:
            stages()
        except IreeFailure as failure:
            self._set_failure(failure)
        except NotChecked as problem:
            self._update(reason=problem.reason, message=str(problem))
        except OSError as error:
            if error.errno in _AT_A_LIMIT:
                message = f"this machine allows no more processes or files: {error.strerror}"
                self._update(reason=Reason.TOOLCHAIN, message=message)
            else:
                self._update(reason=Reason.DISK, message=self._disk_trouble(error))
        except Exception as error:  # noqa: BLE001 - our bug must not end the run, or blame IREE
            self._bench.log.append(traceback.format_exc())
            if why := lack_of_threads(error):
                self._update(reason=Reason.TOOLCHAIN, message=why)
            else:
                self._update(reason=Reason.INTERNAL, message=f"a bug in Zoo Runner: {error!r}")
        else:
            self._update(status=Status.PASSED)

    def _run_stages(self) -> None:
        prepared, task = self._fetch(), self._task
        model = prepared.model
        try:
            if self._is_due(Stage.IMPORT, model.mlir_file, model.mlir_file):
                self.stages.imported = self._import(prepared)
            self.stages.target = self._target_for(model.mlir_file)
            if self._is_due(Stage.COMPILE, MODULE_FILE, model.mlir_file):
                self._compile(model.mlir_file)
        except IreeFailure as failure:
            if failure.cause in (Cause.DIAGNOSTIC, Cause.CRASH) and not self._case.vetted:
                model.doubt_the_model(self._bench)
            raise

        if task.target.device and self._span.reaches(Stage.RUN):
            self.stages.run_command = self._run_and_verify(prepared)
            if task.benchmark and self._span.reaches(Stage.VERIFY):
                self._benchmark(self.stages.run_command)
            if self._case.remote and self._case.fallback and prepared.data.stored and not task.span:
                self._check_as_if_bare(model)

    def _import(self, prepared: Prepared) -> Imported:
        with self._bench.recording(self.stages.import_commands):
            shapes = prepared.data.static_shapes
            return prepared.model.import_to_mlir(self._bench, shapes) or Imported()

    def _target_for(self, mlir_file: str) -> Target:
        """Leaves f64 demotion on where it may be. Operator cases are as in IREE's own tests."""
        is_operator = self._case.id.startswith("ops/")
        is_set = is_operator or values_of(self._settings.compile_args, DEMOTION)
        if is_set or may_hold_f64(self._bench.folder / mlir_file):
            return self._task.target
        return with_default_demotion(self._task.target)

    def _twin(self) -> "CaseCheck":
        """Returns a check in the same folder, which leaves nothing in this one's record."""
        task = dataclasses.replace(self._task, benchmark=False, threaded=False)
        twin = CaseCheck(task, self._transfers, self._bench.off_the_record())
        twin.stages.imported = self.stages.imported
        return twin

    def _check_as_if_bare(self, model: Model) -> None:
        """Runs generated inputs too, as the baseline for a night when no mirror has the archive."""
        bare = self._twin()
        bare.stages.target = self.stages.target
        with suppress(IreeFailure, NotChecked):
            prepared = bare._prepare(model, ())
            if bare._result.model_digest == self._result.model_digest:
                bare._run_and_verify(prepared)
                self._update(also_passed=bare._result.digest)

    def _measure_layers(self) -> None:
        task, result, prepared = self._task, self._result, self.stages.prepared
        has_passed = task.before and task.before.status is Status.PASSED
        if prepared and result.mismatch and has_passed and task.measures_layers:
            # The verdict stands, whatever becomes of the table.
            with suppress(Exception):
                if found := measure_layers(prepared, result.mismatch):
                    self._update(layers=found.layers)

    def _note_if_corrected(self) -> None:
        """Rules 1 never demoted f64. A verdict that differs from theirs for that is no news."""
        before, result = self._task.before, self._result
        prepared = self.stages.prepared
        if not (result.is_verdict and prepared) or self.stages.target == self._task.target:
            return
        if before is None or before.signature == result.signature or before.rules == RULES:
            # With nothing to go by, it cannot be ruled out.
            self._update(corrected=result.corrected or before is None or before.corrected)
        elif not self._task.span:
            old, model = self._twin(), prepared.model
            old._bench.stage = Stage.COMPILE

            def as_before() -> None:
                old._compile(model.mlir_file)
                if self._task.target.device:
                    old._run_and_verify(old._prepare(model, self._data_folders))

            old._conclude(as_before)
            self._update(corrected=result.corrected or old._result.signature != result.signature)

    def _is_due(self, stage: Stage, product: str, mlir_file: str) -> bool:
        if not self._span.reaches(stage):
            return False
        self._bench.stage, path = stage, self._bench.folder / product
        if not self._span.skips(stage):
            for stale in {path, self._bench.folder / MODULE_FILE}:
                stale.unlink(missing_ok=True)
            return True
        if not path.is_file():
            raise NotChecked(
                Reason.DATA, f"there is no {path} to go on from; --until {stage} makes it"
            )
        mlir = self._bench.folder / mlir_file
        if path.stat().st_mtime_ns < mlir.stat().st_mtime_ns:
            raise NotChecked(Reason.DATA, f"{mlir} is newer than {product}; go on --from compile")
        if self._span.first.position == stage.position + 1:
            self._bench.note(f"from the {product} that was kept")
        return False

    def _fetch(self) -> Prepared:
        bench, started = self._bench, time.monotonic()
        # A folder that is kept may hold someone's own files too.
        shutil.rmtree(bench.folder / (UNPACKED if self._task.span else ""), ignore_errors=True)
        bench.folder.mkdir(parents=True, exist_ok=True)
        fetched = fetch(self._case, self._transfers, bench.folder / UNPACKED)
        if self._case.hub:
            self._update(revision=self._case.hub.revision)
        if self._case.from_zoo:
            self._update(zoo_file=ZooFile.ARCHIVE if fetched.is_from_archive else ZooFile.MODEL)
        frontend = fetched.frontend or frontend_for(fetched.model)
        assert frontend
        model = frontend.open(
            OpenRequest(
                fetched.model, self._case.entry, self._settings, bench, bool(fetched.data_folders)
            )
        )
        self._data_folders = fetched.data_folders
        prepared = self.stages.prepared = self._prepare(model, fetched.data_folders)
        for warning in conversion_warnings(self._task.target.compile_flags, model.interface):
            logger.warning("%s: %s", self._case.id, warning)
            bench.note(warning)
        bench.add_seconds(time.monotonic() - started)
        return prepared

    def _prepare(self, model: Model, data_folders: Sequence[Path]) -> Prepared:
        bench, outputs = self._bench, model.interface.outputs
        data = plan_data(model, data_folders, self._settings, bench)
        users, noise = self._settings.tolerance, self._case.noise or {}

        def own(dtype: np.dtype[Any] | None) -> Tolerance:
            by_type = model.tolerances_by_type.get(str(dtype))
            return by_type or model.tolerance or self._case.tolerance

        def bounds_of(dtype: np.dtype[Any] | None) -> Bounds:
            return bounds_for(dtype, own(dtype), users)

        bounds = [bounds_of(slot.dtype).allowing(noise.get(slot.name, 0)) for slot in outputs]
        bench.ingredients = model.ingredients
        self._update(
            digest=data.digest(bounds, self._task.own_flags),
            model_digest=data.model_digest(self._task.own_flags),
            operators=model.ingredients.operators,
            dimensions=data.dimensions,
        )
        first_rules = FirstRules(data.first_digest(bounds, self._task.own_flags))
        may_round = [leaves_room_for_rounding(s.dtype, own(s.dtype), users) for s in outputs]
        # After the digest, since a reference's last bits vary from one machine to the next.
        for n, peak in enumerate(data.peaks):
            fitted = bounds[n].fitted_to(peak, outputs[n].dtype)
            if may_round[n] and fitted != bounds[n]:
                first_rules = dataclasses.replace(first_rules, atol=bounds[n].atol)
                bounds[n] = fitted
        if process := model.postprocess:
            bench.note("the outputs are compared after the case's post-processing")
        verdict = Verdict(outputs, bounds, bounds_of, process and (lambda x: process(x, bench)))
        # What PyTorch defines may be undefined once it is exported.
        is_computed = data.reference is not Reference.STORED or self._case.is_cut
        judge = RoundingJudge(data, bounds, may_round, self.stages.target, bench, is_computed)
        ours = [n for n, slot in enumerate(outputs) if has_default_atol(own(slot.dtype), users)]
        guard = GuardAgainstZeros(judge, verdict, ours)
        verification = Verification(self._case, judge, verdict, guard, self._update)
        return Prepared(data, bounds, verification, first_rules)

    def _compile(self, mlir_file: str) -> None:
        # A known failure is repeated just as it was found.
        may = self._task.threaded and not self._task.failed_before
        flakes: list[IreeFailure] = []
        target = self.stages.target
        if self._task.dumps_dispatches:
            target = replace(target, compile_flags=(*target.compile_flags, *DUMP_DISPATCHES))
        ended, threaded = compile_module(
            self._bench, target, mlir_file, may_use_threads=may, on_flake=flakes.append
        )
        self._failure_with_threads = next(iter(flakes), None)
        self._update(
            threaded=threaded,
            compile_pace=ended.pace,
            module_bytes=(self._bench.folder / MODULE_FILE).stat().st_size,
            compile_cpu_seconds=round(ended.cpu_seconds, 3),
            compile_peak_memory=ended.peak_memory or None,
            **take_counts(self._bench),
        )

    def _run_and_verify(self, prepared: Prepared) -> list[str]:
        """Returns the command of the first call."""
        stages, verify = self.stages, self._span.reaches(Stage.VERIFY)
        return prepared.verification.run(stages.target, stages.imported, verify=verify)

    def _benchmark(self, run_command: list[str]) -> None:
        last_time = self._task.before.latency_seconds if self._task.before else None
        if latency := time_call(self._bench, run_command, last_time):
            self._update(latency_seconds=latency.seconds, latency_pace=latency.pace)
        else:
            self._update(benchmark_failed=True)

    def _set_failure(self, failure: IreeFailure) -> None:
        self._update(
            status=Status.FAILED,
            cause=failure.cause,
            signal=failure.signal,
            signature=failure.signature,
            message=failure.message,
            mismatch=failure.mismatch,
            rejected=failure.rejected,
        )

    def _disk_trouble(self, error: OSError) -> str:
        if error.errno in _DISK_FULL:
            return f"no space left in {self._bench.folder.parent} to check {self._case.path}"
        return f"{error.filename or self._case.path}: {error.strerror or error}"

    def _update(self, **fields: object) -> None:
        self._result = replace(self._result, **fields)

    # Released names.
    @property
    def data(self) -> CaseData | None:
        return self.stages.prepared.data if self.stages.prepared else None

    @property
    def bounds(self) -> list[Bounds]:
        return self.stages.prepared.bounds if self.stages.prepared else []

    @property
    def last_data_set(self) -> str | None:
        return self.stages.prepared.verification.last_data_set if self.stages.prepared else None
