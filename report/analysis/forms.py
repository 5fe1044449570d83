"""Is a rejected operator missing altogether, or only in this form?

Beside the signature and not in it: the answer changes with other cases, the cause does not.
"""

from collections import Counter, defaultdict

from report.analysis.standing import Standing
from zoo_checker.results import CaseId, Result, Stage, Status


class Forms:
    def __init__(self, standing: Standing) -> None:
        self._tried: Counter[str] = Counter()
        self._examples: dict[str, tuple[bool, int, CaseId]] = {}
        self._rejections: dict[str, set[str]] = defaultdict(set)
        for result in (entry.result for entry in standing.values()):
            if not result.is_verdict:
                continue
            self._tried.update([result.rejected] if result.rejected else [])
            if result.rejected and result.signature:
                self._rejections[result.rejected].add(result.signature)
            if result.status is Status.PASSED or result.stage in (Stage.RUN, Stage.VERIFY):
                # The best witness passes, and has the fewest other operators.
                witness = (result.status is Status.FAILED, len(result.operators), result.case)
                for name in result.operators:
                    self._examples[name] = min(witness, self._examples.get(name, witness))

    def waiting_behind(self, result: Result) -> set[str]:
        """Returns the signatures of the case's other operators that never compile."""
        others = (name for name in result.operators if name != result.rejected)
        missing = (n for n in others if n in self._rejections and n not in self._examples)
        return {min(sorted(self._rejections[name]), key=len) for name in missing}

    def words(self, result: Result) -> str | None:
        return self.words_for(result.rejected) if result.rejected else None

    def words_for(self, name: str) -> str:
        if name in self._examples:
            fails, _, case = self._examples[name]
            return (
                f"only this form is rejected: {name} {'compiles' if fails else 'passes'} in {case}"
            )
        if self._tried[name] > 1:
            return f"{name} never passes: {self._tried[name]:,} cases are rejected for it"
        return f"no other case has tried {name}"
