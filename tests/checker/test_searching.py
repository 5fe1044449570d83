"""The two searches of triage, apart from IREE."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo_checker.triage.bisection import find_turn
from zoo_checker.triage.lookahead import Lookahead
from zoo_checker.triage.shrinking import Shrinker


def shrunk(count, fails):
    tries = []
    shrinker = Shrinker(range(count), lambda nodes: tries.append(nodes) or fails(set(nodes)))
    shrinker.shrink()
    return shrinker.best, len(tries)


@pytest.mark.parametrize("together", [1, 2, 3])
def test_neighbours_among_600_take_about_20_tries_wherever_they_are(together):
    for first in range(601 - together):
        bad = tuple(range(first, first + together))
        best, tries = shrunk(600, set(bad).issubset)
        assert best == bad
        assert tries <= (11, 14, 20)[together - 1]


@settings(deadline=None, derandomize=True)
@given(st.sets(st.integers(0, 199), min_size=1, max_size=4))
def test_nodes_far_apart_are_found_too(bad):
    assert shrunk(200, bad.issubset)[0] == tuple(sorted(bad))


def test_of_two_bad_nodes_the_first_is_found():
    assert shrunk(600, {170, 420}.intersection)[0] == (170,)


@settings(deadline=None, derandomize=True)
@given(st.integers(1, 99), st.sets(st.integers(1, 98), max_size=10))
def test_bisection_brackets_the_turn_in_few_checks(first, unjudged):
    asked = []
    turn = find_turn(
        range(100), lambda n: asked.append(n) or (None if n in unjudged else n >= first)
    )
    assert turn.last_before < first <= turn.first_after
    assert set(turn.unjudged) == set(range(turn.last_before + 1, turn.first_after)) <= unjudged
    assert len(set(asked) - unjudged) <= math.ceil(math.log2(100)) + 1


@given(st.sets(st.integers(0, 99), min_size=1, max_size=3))
def test_looking_ahead_changes_no_answer_and_drops_nothing(bad):
    made, taken, discarded = [], [], []

    def answer(nodes):
        made.append(nodes)
        return nodes

    def fails(nodes):
        taken.append(checks.ask(nodes))
        return bad.issubset(taken[-1])

    with Lookahead(answer, discarded.append, spare=2) as checks:
        shrinker = Shrinker(range(100), fails, checks.foresee)
        shrinker.shrink()
    assert (shrinker.best, len(taken)) == shrunk(100, bad.issubset)
    assert sorted(made) == sorted(taken + discarded)
    assert len(made) > len(taken)
