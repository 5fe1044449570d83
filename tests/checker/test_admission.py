from collections import deque
from threading import Event, Timer

import pytest
from msgspec.structs import replace

from tests.support.histories import PASS
from zoo_checker.config.settings import Settings
from zoo_checker.errors import Stopped
from zoo_checker.execution import admission
from zoo_checker.execution.admission import Admission, expected_memory, longest_first
from zoo_checker.execution.task import PreviousVerdict, Task
from zoo_checker.results import Stage, Target
from zoo_checker.sources.case import Case

GB = 10**9


def task(name, size=0, **before):
    case, last = (
        Case(name, "", size),
        PreviousVerdict.of(replace(PASS, **before)) if before else None,
    )
    return Task(case=case, settings=Settings(), target=Target(backend=""), before=last)


@pytest.fixture
def free(monkeypatch):
    readings = [10 * GB]
    monkeypatch.setattr(admission, "available_memory", lambda: readings[-1])
    return readings


def test_history_knows_the_longest_better_than_size_does():
    tasks = [
        task("large but quick", 10**8, seconds={Stage.COMPILE: 1}),
        task("new and tiny", 100),
        task("small but slow", 100, seconds={Stage.COMPILE: 400, Stage.RUN: 200}),
        task("new and large", 10**7),
    ]
    assert [one.case.id for one in longest_first(tasks)] == [
        "small but slow",
        "new and large",
        "large but quick",
        "new and tiny",
    ]


def test_the_peak_of_last_time_raises_the_guess_and_never_lowers_it():
    assert expected_memory(task("grew", 100, peak_memory=5 * GB)) > 5 * GB
    assert expected_memory(task("failed early", GB, peak_memory=1)) == expected_memory(task("", GB))


def test_a_large_model_waits_while_a_small_one_goes_past(free):
    gate, waiting = Admission(Event()), deque([task("a", GB), task("b", GB), task("c")])
    with gate.next_of(waiting) as first, gate.next_of(waiting) as second:
        assert (first.case.id, second.case.id) == ("a", "c")
    with gate.next_of(waiting) as third:
        assert third.case.id == "b"


def test_one_that_fits_nowhere_runs_alone(free):
    stop, waiting = Event(), deque([task("huge", 100 * GB), task("tiny")])
    gate = Admission(stop)
    with gate.next_of(waiting) as first:
        Timer(0.1, stop.set).start()
        with pytest.raises(Stopped), gate.next_of(waiting):
            pass
    assert (first.case.id, len(waiting)) == ("huge", 1)


def test_memory_that_others_take_meanwhile_counts(free):
    gate, waiting = Admission(Event()), deque([task("a"), task("b", GB // 2), task("c")])
    with gate.next_of(waiting):
        free.append(GB)
        with gate.next_of(waiting) as second:
            assert second.case.id == "c"
