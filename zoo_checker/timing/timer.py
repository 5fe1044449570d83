"""Compares the latency and the compilation of a case that two builds have passed."""

import filecmp
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import get_ident

from msgspec import structs

from zoo_checker.errors import NotChecked, Stopped
from zoo_checker.execution.host import available_memory
from zoo_checker.locking import locked
from zoo_checker.processes.child import Exit, run
from zoo_checker.results import (
    COMPILE_MEMORY,
    COMPILE_TIME,
    LATENCY,
    Difference,
    Effect,
    Method,
    Reason,
)
from zoo_checker.timing.costs import (
    DISPATCH_TIMES,
    PASS_TIMES,
    Parts,
    dispatch_seconds,
    grown_parts,
    pass_seconds,
)
from zoo_checker.timing.file_cache import forget, unshared_files
from zoo_checker.timing.pairs import CAN_PIN, Figures, Pairing, Value, measure_until_sure
from zoo_checker.toolchain.commands import MODULE_FILE, NO_THREADS
from zoo_checker.toolchain.flags import values_of
from zoo_checker.toolchain.latency import benchmark
from zoo_checker.toolchain.locate import BENCHMARK, COMPILE, Tools, compiler_libraries
from zoo_checker.toolchain.tensor_files import PRINT_LAYOUTS
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.triage.lab import Examined

# Of each side in a pair: many of the scheduler's time slices.
_SECONDS_OF_CALLS = 0.15
# A tool gets half of a core, and perhaps not the best one.
_TIMES_THE_LIMIT = 4
_PROFILES = 3
_EQUAL = Difference(
    base=None, new=None, ratio=1, low=1, high=1, change=Effect.NONE, method=Method.EQUAL
)


@dataclass(frozen=True)
class PairTimer:
    """Its methods raise NotChecked if a tool fails. A deadline is by the monotonic clock."""

    base: Examined
    new: Examined
    # For each interval.
    risk: float
    jobs: int
    alternates: bool = False

    def latency(self, deadline: float) -> dict[str, Difference]:
        base, new = self.base, self.new
        if not (base.stages.run_command and new.stages.run_command):
            raise NotChecked(Reason.UNSUPPORTED, "a module was compiled and not run")
        if _run_the_same(base, new):
            return {LATENCY: _EQUAL}
        method = self._method(all(_runs_on_one_thread(side) for side in (base, new)))
        first = self._pairing(partial(_time_calls, "0.02s", method), method, jobs=1).one_round()
        # As many on both sides, so that the cold first call weighs the same.
        calls = max(1, round(_SECONDS_OF_CALLS / max(side[LATENCY] for side in first[0])))
        pairing = self._pairing(partial(_time_calls, f"{calls}x", method), method)
        found = self._measured(pairing, [LATENCY], _runtime_files, deadline)
        return self._explained(found, LATENCY, _dispatch_times)

    def compilation(self, deadline: float) -> dict[str, Difference]:
        sides, keys = (self.base, self.new), [COMPILE_TIME, COMPILE_MEMORY]
        if _compile_the_same(*sides):
            return dict.fromkeys(keys, _EQUAL)
        method = self._method(all(f"--{NO_THREADS}" in _compile_flags(side) for side in sides))
        pairing = self._pairing(_time_compiler, method)
        found = self._measured(pairing, keys, _compiler_files, deadline)
        return self._explained(found, COMPILE_TIME, _pass_times)

    def _measured(
        self,
        pairing: Pairing[Figures],
        keys: Sequence[str],
        files_of: Callable[[Tools], list[Path]],
        deadline: float,
    ) -> dict[str, Difference]:
        files = unshared_files(files_of(self.base.tools), files_of(self.new.tools))
        try:
            return measure_until_sure(replace(pairing, files=files), keys, self.risk, deadline)
        finally:
            # Else a later check would seem to need more memory, having more of them at hand.
            forget(files)

    def _method(self, is_single_threaded: bool) -> Method:
        shares = is_single_threaded and CAN_PIN and not self.alternates
        return Method.SHARED_CORE if shares and self._pairs_in_memory() else Method.ALTERNATING

    def _pairs_in_memory(self) -> int:
        needed = sum(side.result.peak_memory or 1 for side in (self.base, self.new))
        return available_memory() // needed

    def _pairing(
        self, measure: Callable[[Examined], Value], method: Method, jobs: int | None = None
    ) -> Pairing[Value]:
        lanes = max(1, min(jobs or self.jobs, self._pairs_in_memory()))
        sides = partial(measure, self.base), partial(measure, self.new)
        return Pairing(*sides, method, lanes, self.new.bench.stop)

    def _explained(
        self, found: dict[str, Difference], key: str, profile: Callable[[Examined], Parts]
    ) -> dict[str, Difference]:
        """Adds the parts that cost more, to a time that got worse, if both builds can tell."""
        if (whole := found.get(key)) and whole.change is Effect.WORSE:
            with suppress(NotChecked, Stopped):
                pairing = self._pairing(profile, whole.method)
                profiles = pairing.one_round()
                while len(profiles) < _PROFILES:
                    profiles += pairing.one_round()
                found[key] = structs.replace(whole, costs=grown_parts(profiles, whole))
        return found


def _compiler_files(tools: Tools) -> list[Path]:
    linker = tools.compiler.resolve().with_name("iree-lld")
    return [tools.compiler, linker, *compiler_libraries(tools.compiler)]


def _runtime_files(tools: Tools) -> list[Path]:
    return [Path(tools.executable(BENCHMARK)[0])]


def _compile_flags(side: Examined) -> Sequence[str]:
    return side.stages.target.compile_flags


def _runs_on_one_thread(side: Examined) -> bool:
    return values_of(side.stages.run_command, "device") == ["local-sync"]


def _compile_the_same(base: Examined, new: Examined) -> bool:
    is_one_compiler = base.tools.compiler.resolve() == new.tools.compiler.resolve()
    is_one_importer = base.tools.importer == new.tools.importer
    return is_one_compiler and is_one_importer and _compile_flags(base) == _compile_flags(new)


def _run_the_same(base: Examined, new: Examined) -> bool:
    one, other = (Path(side.tools.executable(BENCHMARK)[0]).resolve() for side in (base, new))
    try:
        with one.open("rb") as file:
            # Equal scripts may start different programs.
            is_program = file.read(2) != b"#!"
        is_one_runtime = one == other or (is_program and filecmp.cmp(one, other, shallow=False))
    except OSError:
        return False
    modules = base.bench.folder / MODULE_FILE, new.bench.folder / MODULE_FILE
    is_one_call = base.stages.run_command == new.stages.run_command
    return is_one_runtime and is_one_call and filecmp.cmp(*modules, shallow=False)


def _patient(side: Examined) -> Workbench:
    limits = side.bench.limits
    return replace(side.bench, limits=replace(limits, seconds=_TIMES_THE_LIMIT * limits.seconds))


def _time_calls(length: str, method: Method, side: Examined) -> Figures:
    bench = _patient(side)
    with locked(bench.device_lock) if bench.device_lock else nullcontext():
        # Several may run in one folder at once.
        flags, file = [f"--benchmark_min_time={length}"], f"benchmark-{get_ident()}.json"
        (call, *_), _ = benchmark(bench, side.stages.run_command, flags, file)
    if not (seconds := call.processor if method is Method.SHARED_CORE else call.wall):
        raise NotChecked(Reason.TOOLCHAIN, f"{BENCHMARK} gave no time")
    return {LATENCY: seconds}


def _time_compiler(side: Examined) -> Figures:
    ended = _compile(side)
    return {COMPILE_TIME: ended.cpu_seconds, COMPILE_MEMORY: ended.peak_memory}


def _pass_times(side: Examined) -> Parts:
    return pass_seconds(_compile(side, *PASS_TIMES).output)


def _dispatch_times(side: Examined) -> Parts:
    return dispatch_seconds(
        _run(side, [*side.stages.run_command, PRINT_LAYOUTS, DISPATCH_TIMES]).output
    )


def _compile(side: Examined, *flags: str) -> Exit:
    module = side.bench.folder / f"timed-{get_ident()}.vmfb"
    mlir = side.prepared.model.mlir_file
    try:
        return _run(side, [COMPILE, mlir, "-o", module.name, *_compile_flags(side), *flags])
    finally:
        module.unlink(missing_ok=True)


def _run(side: Examined, command: Sequence[str]) -> Exit:
    bench, (tool, *arguments) = _patient(side), command
    argv = [*bench.tools.executable(tool), *arguments]
    ended = run(
        argv, replace(bench.limits, samples_children=True), cwd=bench.folder, stop=bench.stop
    )
    if not ended.ok:
        raise NotChecked(Reason.TOOLCHAIN, f"{tool} failed: {ended.summary}")
    return ended
