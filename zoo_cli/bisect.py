"""`bisect`: the version that broke a case, or mended it."""

from typing import Any

import click

from zoo_app.options import BisectOptions
from zoo_checker.config.options import SourceOptions
from zoo_checker.config.settings import Settings
from zoo_cli.flags import flags_of, options_from
from zoo_cli.help import ByTopic
from zoo_cli.options import with_logging

# git takes any status from 1 to 127 but 125 for a bad commit, and stops at a higher one.
GIT_SKIP, GIT_ABORT = 125, 255


def is_for_git(arguments: list[str]) -> bool:
    return any(word.partition("=")[0] == "--iree" for word in arguments)


@click.command(cls=ByTopic)
@click.argument("case")
@flags_of(SourceOptions, Settings, BisectOptions)
@with_logging
def bisect(case: str, **given: Any) -> int:
    """Find the first release of IREE in which CASE fails, or a figure of it is worse.

    With --iree DIR it judges that one build instead, for `git bisect run`: the exit status is 0 for
    good, 1 for bad, 125 for a build that cannot be judged, and 255 for a mistake in the command.
    """
    from zoo_app import bisect as bisecting
    from zoo_cli.terminal import Terminal, show_bisection

    options = options_from(BisectOptions, given)
    if options.iree:
        return {True: 0, False: 1, None: GIT_SKIP}[bisecting.judge_build(case, options, Terminal())]
    return show_bisection(bisecting.bisect(case, options, Terminal()))
