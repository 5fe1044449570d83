"""A time limit for a whole piece of work, over the limits of its children."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Timer


@contextmanager
def calling_at(deadline: float | None, stop: Callable[[], None]) -> Iterator[None]:
    """`deadline` is by the monotonic clock. `stop` is called from another thread."""
    timer = Timer(deadline - time.monotonic(), stop) if deadline else None
    if timer:
        timer.start()
    try:
        yield
    finally:
        if timer:
            timer.cancel()
