"""Watches a whole piece of work from another thread: to stop it, or to say that it goes on."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread, Timer

_TICK_SECONDS = 0.05
FIRST_REMINDER_SECONDS, _LONGEST_PAUSE_SECONDS = 15.0, 300.0


@contextmanager
def calling_at(deadline: float | None, stop: Callable[[], None]) -> Iterator[None]:
    """Calls `stop` at `deadline`, by the monotonic clock: at once, or from another thread."""
    timer = None
    if deadline and deadline <= time.monotonic():
        stop()
    elif deadline:
        (timer := Timer(deadline - time.monotonic(), stop)).start()
    try:
        yield
    finally:
        if timer:
            timer.cancel()


@contextmanager
def calling_when(asked: Event | None, stop: Callable[[], None]) -> Iterator[None]:
    """Calls `stop` once `asked` is set. Work never sets its caller's event, so it has its own."""
    ended = Event()

    def watch(event: Event) -> None:
        while not ended.wait(_TICK_SECONDS):
            if event.is_set():
                stop()
                return

    if asked and asked.is_set():
        stop()
    elif asked:
        Thread(target=watch, args=(asked,), daemon=True).start()
    try:
        yield
    finally:
        ended.set()


@contextmanager
def reminding(remind: Callable[[float], None]) -> Iterator[None]:
    """Calls `remind` with the seconds so far while the block lasts, ever less often."""
    ended = Event()

    def wait() -> None:
        waited = 0.0
        while not ended.wait(
            pause := min(waited, _LONGEST_PAUSE_SECONDS) or FIRST_REMINDER_SECONDS
        ):
            waited += pause
            remind(waited)

    Thread(target=wait, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
