"""One case through fetch, import, compile, run and verify. Whatever happens, it gets a result."""

import dataclasses
import errno
import logging
import shutil
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from zoo_checker.errors import IreeFailure, NotChecked
from zoo_checker.execution.case_data import CaseData, plan_data
from zoo_checker.execution.logbook import UNPACKED, outcome_of
from zoo_checker.execution.task import Outcome, Span, Task
from zoo_checker.execution.verdict import Verdict
from zoo_checker.frontends.model import Answer, Model, Opening
from zoo_checker.frontends.registry import frontend_for
from zoo_checker.results import (
    Cause,
    Reason,
    Result,
    SecondOpinion,
    Stage,
    Status,
    ZooFile,
)
from zoo_checker.sources.fetch import fetch
from zoo_checker.sources.transfers import Transfers
from zoo_checker.toolchain.commands import MODULE_FILE
from zoo_checker.toolchain.compiling import compile_module
from zoo_checker.toolchain.flags import conversion_warnings
from zoo_checker.toolchain.invoking import invoke
from zoo_checker.toolchain.latency import measure_latency
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.tensors import DataSet, Tensor
from zoo_checker.verification.tolerance import Bounds, bounds_for

logger = logging.getLogger(__name__)

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class CaseCheck:
    def __init__(self, task: Task, transfers: Transfers, bench: Workbench) -> None:
        self._task = task
        self._case = task.case
        self._settings = task.settings
        self._target = task.target
        self._span = task.span or Span()
        self._transfers = transfers
        # For whoever looks into the result afterwards.
        self.data: CaseData | None = None
        self.bounds: list[Bounds] = []
        self.last_data_set: str | None = None
        self._bench = bench
        # Filled in stage by stage, so that a failure keeps what was learnt before it.
        self._result = Result(
            case=task.case.id,
            status=Status.ERROR,
            timeout=bench.limits.seconds,
            memory_limit=bench.limits.memory,
        )

    def outcome(self) -> Outcome:
        try:
            self._stages()
        except IreeFailure as failure:
            self._learn(
                status=Status.FAILED,
                cause=failure.cause,
                signal=failure.signal,
                signature=failure.signature,
                message=failure.message,
                mismatch=failure.mismatch,
                rejected=failure.rejected,
            )
        except NotChecked as problem:
            self._learn(reason=problem.reason, message=str(problem))
        except OSError as error:
            self._learn(reason=Reason.DISK, message=self._disk_trouble(error))
        except Exception as error:  # noqa: BLE001 - our bug must not end the run, or blame IREE
            self._bench.log.append(traceback.format_exc())
            self._learn(reason=Reason.INTERNAL, message=f"a bug in Zoo Runner: {error!r}")
        else:
            self._learn(status=Status.PASSED)
        return outcome_of(self._result, self._task, self._bench)

    def _stages(self) -> None:
        bench = self._bench
        data, verdict = self._fetch()
        model = data.model

        with self._unless_another_culprit(partial(model.doubt_the_model, bench)):
            if self._is_due(Stage.IMPORT, model.mlir_file, model.mlir_file):
                model.import_to_mlir(bench, data.static_shapes)
            if self._is_due(Stage.COMPILE, MODULE_FILE, model.mlir_file):
                self._compile(model.mlir_file)

        if self._target.device and self._span.reaches(Stage.RUN):
            self._run_and_verify(data, verdict)
            if self._case.remote and self._case.fallback and data.stored and not self._task.span:
                self._check_as_if_bare(model)

    def _check_as_if_bare(self, model: Model) -> None:
        """Runs generated inputs too, as the baseline for a night when no mirror has the archive."""
        task = dataclasses.replace(self._task, benchmark=False)
        bare = CaseCheck(task, self._transfers, self._bench.off_the_record())
        with suppress(IreeFailure, NotChecked):
            data, verdict = bare._plan(model, ())
            if bare._result.model_digest == self._result.model_digest:
                bare._run_and_verify(data, verdict)
                self._learn(also_passed=bare._result.digest)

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

    def _fetch(self) -> tuple[CaseData, Verdict]:
        bench, started = self._bench, time.monotonic()
        # A folder that is kept may hold someone's own files too.
        shutil.rmtree(bench.folder / (UNPACKED if self._task.span else ""), ignore_errors=True)
        bench.folder.mkdir(parents=True, exist_ok=True)
        fetched = fetch(self._case, self._transfers, bench.folder / UNPACKED)
        if self._case.from_zoo:
            self._learn(zoo_file=ZooFile.ARCHIVE if fetched.is_from_archive else ZooFile.MODEL)
        frontend = frontend_for(fetched.model)
        assert frontend
        model = frontend.open(
            Opening(
                fetched.model, self._case.entry, self._settings, bench, bool(fetched.data_folders)
            )
        )
        planned = self._plan(model, fetched.data_folders)
        for warning in conversion_warnings(self._target.compile_flags, model.interface):
            logger.warning("%s: %s", self._case.id, warning)
            bench.note(warning)
        bench.add_seconds(time.monotonic() - started)
        return planned

    def _plan(self, model: Model, data_folders: Sequence[Path]) -> tuple[CaseData, Verdict]:
        bench, data = self._bench, plan_data(model, data_folders, self._settings)
        own, users = model.tolerance or self._case.tolerance, self._settings.tolerance
        bounds_of = partial(bounds_for, case=own, user=users)
        noise, outputs = self._case.noise or {}, model.interface.outputs
        bounds = [bounds_of(slot.dtype).allowing(noise.get(slot.name, 0)) for slot in outputs]
        self.data, self.bounds = data, bounds
        bench.ingredients = model.ingredients
        self._learn(
            digest=data.digest(bounds, self._task.own_flags),
            model_digest=data.model_digest(self._task.own_flags),
            operators=model.ingredients.operators,
            dimensions=data.dimensions,
        )
        process = model.postprocess
        if process:
            bench.note("the outputs are compared after the case's post-processing")
        return data, Verdict(outputs, bounds, bounds_of, process and (lambda x: process(x, bench)))

    def _compile(self, mlir_file: str) -> None:
        # A known failure is repeated just as it was found.
        may = self._task.threaded and not self._task.failed_before
        ended, threaded = compile_module(self._bench, self._target, mlir_file, may_use_threads=may)
        self._learn(
            threaded=threaded,
            compile_pace=ended.pace,
            module_bytes=(self._bench.folder / MODULE_FILE).stat().st_size,
            compile_cpu_seconds=round(ended.cpu_seconds, 3),
            compile_peak_memory=ended.peak_memory or None,
        )

    def _run_and_verify(self, data: CaseData, verdict: Verdict) -> None:
        bench, model = self._bench, data.model
        bench.stage = Stage.RUN
        target = replace(self._target, run_flags=(*self._target.run_flags, *model.run_flags))
        for number, data_set in enumerate(data.data_sets(bench)):
            self._learn(reference=data.reference)
            self.last_data_set = data_set.name
            random = model.random_outputs(data_set)
            for operator in sorted(set(random.values())):
                bench.note(
                    f"{operator} is random: what it feeds is compared by shape and type only"
                )
            with self._unless_another_culprit(partial(model.doubt_the_inputs, data_set, bench)):
                actual = invoke(bench, target, model.function, data_set, number)

            if self._span.reaches(Stage.VERIFY):
                self._verify(data, verdict, data_set, actual, random)

        if self._span.reaches(Stage.VERIFY):
            bench.stage = Stage.VERIFY
            bench.log += verdict.log
            self._learn(
                data_sets=verdict.data_sets,
                max_abs_error=verdict.max_abs_error,
                second_opinion=verdict.second_opinion,
                second_opinion_by=model.reference if verdict.second_opinion else None,
                reference_suspect=verdict.second_opinion is SecondOpinion.IREE,
            )
            verdict.require_match(self._case.id, bench.ingredients.operators)
            self._learn(verified=verdict.verified, tolerance_used=verdict.tolerance_used)
            if self._task.benchmark:
                self._benchmark()

    def _benchmark(self) -> None:
        before = self._task.before
        if latency := measure_latency(self._bench, before.latency_seconds if before else None):
            self._learn(latency_seconds=latency.seconds, latency_pace=latency.pace)
        else:
            self._learn(benchmark_failed=True)

    def _verify(
        self,
        data: CaseData,
        verdict: Verdict,
        one: DataSet,
        actual: list[Tensor],
        random: Mapping[int, str],
    ) -> None:
        bench, model = self._bench, data.model
        bench.stage, started = Stage.VERIFY, time.monotonic()
        matched = verdict.add(actual, one, random)
        bench.add_seconds(time.monotonic() - started)
        matches = partial(verdict.matches, random=random)
        answer = Answer(one, actual, matched, data.outputs_are_stored, matches)
        if opinion := model.second_opinion(answer, bench):
            verdict.opinions.append(opinion)
        bench.stage = Stage.RUN

    @contextmanager
    def _unless_another_culprit(self, doubt: Callable[[], None]) -> Iterator[None]:
        try:
            yield
        except IreeFailure as failure:
            if failure.cause in (Cause.DIAGNOSTIC, Cause.CRASH) and not self._case.vetted:
                doubt()
            raise

    def _disk_trouble(self, error: OSError) -> str:
        if error.errno in _DISK_FULL:
            return f"no space left in {self._bench.folder.parent} to check {self._case.path}"
        return f"{error.filename or self._case.path}: {error.strerror or error}"

    def _learn(self, **fields: object) -> None:
        self._result = replace(self._result, **fields)
