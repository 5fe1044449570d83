"""Writes a made-up history of nightlies, with about as much in each result as a real one has."""

import hashlib
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click
from msgspec.structs import replace

from report.history.store import History
from zoo_checker.results import (
    FORMAT,
    Cause,
    Config,
    Host,
    Reason,
    Reference,
    Result,
    Run,
    Source,
    Stage,
    Status,
    Target,
    TextId,
    Toolchain,
    Verified,
    text_id,
)

OPERATORS = [f"Operator{number}" for number in range(220)]
SHARE_FAILING = 0.4
# Each night, for each case.
CHANCE_OF_CHANGE = 0.002
CHANCE_OF_ERROR = 0.001
LAST_NIGHT = datetime(2026, 1, 1, tzinfo=UTC)


class Suite:
    """Cases whose verdicts drift from night to night."""

    def __init__(self, size: int) -> None:
        self.random, self._calm_random = random.Random(0), random.Random(1)
        self.texts: dict[TextId, str] = {}
        passing = [self._passing(number) for number in range(size)]
        self.pairs = [(result, self._failing(result)) for result in passing]
        self.fails = [self.random.random() < SHARE_FAILING for _ in passing]

    def night(self, *, is_calm: bool = False) -> tuple[Result, ...]:
        """On a calm one only the measurements vary, and later nights are as they would be."""
        results, dice = [], self._calm_random if is_calm else self.random
        for number, pair in enumerate(self.pairs):
            self.fails[number] ^= dice.random() < CHANCE_OF_CHANGE and not is_calm
            result = pair[self.fails[number]]
            if dice.random() < CHANCE_OF_ERROR and not is_calm:
                result = Result(case=result.case, status=Status.ERROR, reason=Reason.DOWNLOAD)
            noise = dice.uniform(0.9, 1.1)
            seconds = {stage: round(time * noise, 3) for stage, time in result.seconds.items()}
            result = replace(result, seconds=seconds)
            if result.module_bytes:
                peak = dice.randrange(140_000_000, 144_000_000, 4096)
                cost = {"compile_cpu_seconds": seconds[Stage.COMPILE], "compile_peak_memory": peak}
                result = replace(result, peak_memory=peak, compile_pace=85, **cost)
            results.append(result)
        return tuple(results)

    def _passing(self, number: int) -> Result:
        is_model = number % 12 == 0
        case = f"zoo/model-{number}" if is_model else f"ops/test_operator_{number}_with_a_variant"
        count = 15 if is_model else self.random.choice((1, 1, 1, 8))
        return Result(
            case=case,
            status=Status.PASSED,
            stage=Stage.VERIFY,
            verified=Verified.VALUES,
            digest=text_id(case)[:16],
            operators=tuple(sorted(self.random.sample(OPERATORS, count))),
            reference=Reference.STORED,
            data_sets=1,
            seconds=dict(
                zip(Stage, (0.01, 0.03, 20 if is_model else 0.6, 0.02, 0.01), strict=True)
            ),
            timeout=60,
            module_bytes=self.random.randrange(8_000, 20_000),
            max_abs_error=self.random.random() * 1e-6,
            tolerance_used=round(self.random.random() * 1e-3, 6),
        )

    def _failing(self, passing: Result) -> Result:
        operator = self.random.choice(passing.operators)
        message = f"failed to legalize operation 'onnx.{operator}' " + "with an operand " * 15
        return Result(
            case=passing.case,
            status=Status.FAILED,
            stage=Stage.COMPILE,
            cause=Cause.DIAGNOSTIC,
            signature=f"cannot lower onnx.{operator}",
            message=message,
            digest=passing.digest,
            operators=passing.operators,
            seconds={Stage.FETCH: 0.01, Stage.IMPORT: 0.03, Stage.COMPILE: 0.1},
            timeout=60,
            log=self._stored(f"{passing.case}:4:10: error: {message}\n" * 8),
            commands=self._stored("iree-compile model.mlir -o model.vmfb\n"),
        )

    def _stored(self, text: str) -> TextId:
        self.texts[text_id(text)] = text
        return text_id(text)


def write_history(folder: Path, runs: int, cases: int, calm: int = 0) -> None:
    """No verdict changes in the first `calm` of the runs."""
    suite, history = Suite(cases), History(folder)
    listing = [passing.case for passing, _ in suite.pairs]
    sources = tuple(
        Source(prefix=name, origin=name, listing=tuple(c for c in listing if c.startswith(name)))
        for name in ("ops", "zoo")
    )
    for number in range(runs):
        date = LAST_NIGHT - timedelta(days=runs - 1 - number)
        version = f"3.{number // 45}.0"
        run = Run(
            format=FORMAT,
            id=f"{date:%Y%m%d}-030000-000000",
            started=date + timedelta(hours=3),
            config=Config(name="cpu"),
            host=Host(system="Linux", machine="x86_64", cores=4, memory=16 << 30, jobs=4),
            target=Target(backend="llvm-cpu", chip="generic", device="local-sync"),
            toolchain=Toolchain(
                version=version,
                build=f"{version}rc{date:%Y%m%d}",
                commit=hashlib.sha1(str(date).encode()).hexdigest(),
                date=date,
                message=f"Change number {number}",
            ),
            sources=sources,
            results=suite.night(is_calm=number < calm),
        )
        history.append(run, suite.texts.__getitem__)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--runs", default=365, show_default=True)
@click.option("--cases", default=2500, show_default=True)
def main(folder: Path, runs: int, cases: int) -> None:
    write_history(folder, runs, cases)


if __name__ == "__main__":
    main()
