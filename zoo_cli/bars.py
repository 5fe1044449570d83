"""Progress bars in a terminal: one for the run, and one for each download."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn


class Bars:
    def __init__(self, cases: int) -> None:
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.percentage:>3.0f}%"),
            TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
        )
        self._cases = self._bars.add_task("Checking", total=cases)
        self._downloads: dict[str, TaskID] = {}
        self._bars.start()

    def close(self) -> None:
        self._bars.stop()

    def finished_one(self) -> None:
        self._bars.advance(self._cases)

    def downloading(self, name: str, label: str, done: int, size: int) -> None:
        if done < size:
            if name not in self._downloads:
                self._downloads[name] = self._bars.add_task(label, total=size)
            self._bars.update(self._downloads[name], completed=done)
        elif name in self._downloads:
            self._bars.remove_task(self._downloads.pop(name))
