"""A released import path. The code is in zoo_app/bisect.py."""

from dataclasses import dataclass, field

from report.history.store import History
from zoo_app import bisect
from zoo_app.build_judges import BuildJudge
from zoo_app.observer import Observer
from zoo_cli.terminal import Terminal, show_bisection


@dataclass
class Judge(BuildJudge):
    observer: Observer = field(default_factory=Terminal)


def search(
    judge: Judge, history: History, good: str | None, bad: str | None, *, nightlies: bool
) -> int:
    return show_bisection(bisect.search(judge, history, good, bad, nightlies=nightlies))
