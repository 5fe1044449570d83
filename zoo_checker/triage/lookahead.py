"""Works out answers that a search is likely to want next, while it waits for the present one."""

from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Generic, Self, TypeVar

Question = TypeVar("Question", bound=Hashable)
Answer = TypeVar("Answer")


class Lookahead(Generic[Question, Answer]):
    def __init__(
        self, answer: Callable[[Question], Answer], discard: Callable[[Answer], None], spare: int
    ) -> None:
        """`spare` is the number of threads. `discard` is given the answers that nobody took."""
        self._answer, self._discard, self._spare = answer, discard, spare
        self._threads = ThreadPoolExecutor(max(1, spare))
        self._started: dict[Question, Future[Answer]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # After an interrupt, the caller stops the work that is left.
        self._threads.shutdown(wait=kind is None)
        for future in self._started.values():
            if future.done() and not future.exception():
                self._discard(future.result())

    def foresee(self, questions: Iterable[Question]) -> None:
        free = self._spare - sum(not future.done() for future in self._started.values())
        for question in islice((q for q in questions if q not in self._started), free):
            self._started[question] = self._threads.submit(self._answer, question)

    def ask(self, question: Question) -> Answer:
        started = self._started.pop(question, None)
        return started.result() if started else self._answer(question)
