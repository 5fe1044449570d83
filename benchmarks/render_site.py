"""Renders made-up histories of several lengths, and prints each cost beside the first one's."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
from playwright.sync_api import sync_playwright

_PAINT_MILLISECONDS = """() => new Promise((resolve) => new PerformanceObserver((list) =>
  resolve(list.getEntries().at(-1).startTime)
).observe({ type: "largest-contentful-paint", buffered: true }))"""


def megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def seconds_to_paint(front_page: Path, chromium: str) -> float:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page()
        page.goto(front_page.as_uri())
        return float(page.evaluate(_PAINT_MILLISECONDS)) / 1000


def measure(runs: int, cases: int, chromium: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        history, site = Path(scratch, "history"), Path(scratch, "site")
        # In a child, because a child's peak memory starts from its parent's.
        make = ["-m", "benchmarks.make_history", str(history), f"--runs={runs}", f"--cases={cases}"]
        subprocess.run([sys.executable, *make], check=True)

        started = time.monotonic()
        render = [sys.executable, "zoo_runner.py", "report", "-q", str(history), "-r", str(site)]
        process = subprocess.Popen(render, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise click.ClickException("rendering failed")
        seconds = time.monotonic() - started
        return {
            "history, MB": megabytes(history),
            "rendering, s": seconds,
            "peak memory, MB": usage.ru_maxrss * 1024 / 1e6,
            "site, MB": megabytes(site),
            "overview painted, s": seconds_to_paint(site / "index.html", chromium),
        }


@click.command(help=__doc__)
@click.argument("lengths", nargs=-1, type=int, required=True)
@click.option("--cases", default=2500, show_default=True)
@click.option("--browser", default="chromium", show_default=True, help="A build of Chromium.")
def main(lengths: tuple[int, ...], cases: int, browser: str) -> None:
    if not (chromium := shutil.which(browser)):
        raise click.BadParameter(f"{browser} is not on the PATH", param_hint="--browser")
    first: dict[str, float] = {}
    for runs in lengths:
        costs = measure(runs, cases, chromium)
        first = first or costs
        click.echo(f"{runs:,} runs of {cases:,} cases")
        for name, cost in costs.items():
            click.echo(f"  {name:20} {cost:9.2f}  {cost / first[name]:5.1f}×")


if __name__ == "__main__":
    main()
