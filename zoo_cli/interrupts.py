"""Ctrl-C and SIGTERM: stop the work at once, but never halfway through recording it."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.exit_status = 128 + number


def raise_on_signals() -> None:
    def interrupt(number: int, _: FrameType | None) -> None:
        # Only once: an impatient second Ctrl-C would cut short the saving of results.
        _handle(lambda *_: None)
        raise Interrupted(number)

    _handle(interrupt)


@contextmanager
def noting_signals() -> Iterator[list[Interrupted]]:
    """Inside, a signal only adds to the list. Afterwards it interrupts again."""
    noted: list[Interrupted] = []
    _handle(lambda number, _: noted.append(Interrupted(number)))
    try:
        yield noted
    finally:
        raise_on_signals()


def _handle(handler: Callable[[int, FrameType | None], None]) -> None:
    for number in _SIGNALS:
        # nohup has set SIGHUP aside on purpose.
        if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, handler)
