"""Histories in which anything may follow anything."""

from msgspec.structs import replace

from tests.support import histories as made
from tests.support.histories import night

FAILURES = [made.DIAGNOSTIC, made.OTHER_DIAGNOSTIC, made.RUN_DIAGNOSTIC, made.CRASH, made.WRONG]
RESULTS = [
    *FAILURES,
    made.CRASH_ON_FOO,
    made.CRASH_ON_BAR,
    made.TIMEOUT,
    made.MEMORY,
    made.COMPILED,
    made.SKIP,
    made.ERROR,
    made.FLAKY,
    replace(made.WRONG, reference_suspect=True, signature="suspect reference"),
    *[made.PASS] * 4,
]
CASES = [f"c{number}" for number in range(40)]


def generated_series(name, chance):
    def varied():
        result, digest = chance.choice(RESULTS), chance.choice("aaaabc")
        return replace(
            result,
            digest=digest,
            **chance.choice([{}, {"rules": 2}, {"rules": 2}, {"rules": 2, "corrected": True}]),
            model_digest=chance.choice(["m", "m", None]) if digest != "c" else "other",
            also_passed=chance.choice(["b", None])
            if (result, digest) == (made.PASS, "a")
            else None,
            timeout=chance.choice([60, 60, 5, None]),
            memory_limit=chance.choice([None, None, 2**30, 2**31]),
            operators=tuple(chance.sample(["Add", "Foo", "Bar"], 1 + (chance.random() < 0.2))),
            rejected=chance.choice([None, "Foo"]),
            module_bytes=chance.choice([None, 9000, 9000, 20_000]),
        )

    latest, runs = {case: varied() for case in CASES}, []
    for number in range(12):
        latest |= {case: varied() for case in chance.sample(CASES, 20)}
        listing = chance.sample(CASES, 35)
        results = {
            case: latest[case] for case in chance.sample(listing, chance.choice([3, 35, 35]))
        }
        origin = chance.choice(["here", "here", "there"])
        runs.append(
            night(number, results, listing=listing, origin=origin, name=name, host=made.HOST)
        )
    return runs
