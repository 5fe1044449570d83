"""What other than IREE and the cases differs between two runs."""

import shlex

from zoo_checker.results import RunHeader


def setup_change(before: RunHeader, after: RunHeader) -> str | None:
    """Says so if IREE is not all that changed."""
    old, new = setup_words(before), setup_words(after)
    if old == new:
        return None
    gone, come = [w for w in old if w not in new], [w for w in new if w not in old]
    parts = [
        f"{verb} {shlex.join(words)}" for verb, words in (("now", come), ("before", gone)) if words
    ]
    detail = "; ".join(parts) or "the same flags in another order"
    return f"Flags, target or libraries changed: {detail}"


def setup_words(run: RunHeader) -> list[str]:
    """All but IREE and the cases that can change a verdict."""
    config, target = run.config, run.target
    words = [*config.compile_args, *config.run_args]
    if target:
        # The chip apart from its flag, which releases spell differently.
        flags = (*target.compile_flags, *target.run_flags)
        words = [flag for flag in flags if not flag.endswith(f"={target.chip}")]
        words += [target.chip] if target.chip else []
    words += ["--static"] if config.static else []
    words += config.route
    return words + [f"{package}-{version}" for package, version in run.packages.items()]
