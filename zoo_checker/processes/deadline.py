"""Stops a whole piece of work: at a time limit, or when its caller asks."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread, Timer

_TICK_SECONDS = 0.05


@contextmanager
def calling_at(deadline: float | None, stop: Callable[[], None]) -> Iterator[None]:
    """Calls `stop` from another thread at `deadline`, which is by the monotonic clock."""
    timer = Timer(deadline - time.monotonic(), stop) if deadline else None
    if timer:
        timer.start()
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
