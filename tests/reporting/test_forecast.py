"""What to implement next."""

from report.analysis.forecast import forecast


def test_a_cause_that_frees_models_outranks_one_that_only_blocks_many():
    needs = {"1": "a", "2": "a", "3": "bc", "4": "bc", "5": "bc", "6": "ab", "7": "bde"}
    found = forecast({case: frozenset(causes) for case, causes in needs.items()}, searched=7)
    singles, pairs = (
        [("".join(gain.signatures), "".join(gain.freed), gain.blocked) for gain in gains]
        for gains in (found.singles, found.pairs)
    )
    assert singles == [("a", "12", 3), ("b", "", 5), ("c", "", 3), ("d", "", 1), ("e", "", 1)]
    assert pairs == [("ab", "126", 7), ("bc", "345", 5)]
