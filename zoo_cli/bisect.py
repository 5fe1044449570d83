"""`bisect`: the version that broke a case, or mended it."""

from typing import Any

import click

from zoo_cli import request_options

# git takes any status from 1 to 127 but 125 for a bad commit, and stops at a higher one.
GIT_SKIP, GIT_ABORT = 125, 255


def is_for_git(arguments: list[str]) -> bool:
    return any(word.partition("=")[0] == "--iree" for word in arguments)


@click.command()
@request_options.one_case
@click.option("--good", metavar="VERSION", help="One that passes. Default: from history.")
@click.option("--bad", metavar="VERSION", help="One that fails. Default: from history.")
@click.option("--nightlies", is_flag=True, help="Search nightly builds too.")
@click.option("--signature", metavar="TEXT", help="Step over failures whose signature lacks TEXT.")
def bisect(**given: Any) -> int:
    """Find the first release of IREE in which CASE fails.

    With --iree DIR it judges that one build instead, for `git bisect run`: the exit status is 0 for
    good, 1 for bad, 125 for a build that cannot be judged, and 255 for a mistake in the command.
    """
    from report.history.store import History
    from zoo_checker.triage.lab import Lab, find_case
    from zoo_cli.bisecting import Judge, search
    from zoo_cli.triage import one_request

    if given["iree"] and (given["good"] or given["bad"]):
        raise click.UsageError("give either --iree, for git bisect run, or --good and --bad")
    request = one_request(given)
    with Lab(request) as lab:
        judge = Judge(lab, request, find_case(request, given["case"]), given["signature"])
        if given["iree"]:
            return {True: 0, False: 1, None: GIT_SKIP}[judge.passes(given["iree"])]
        history = History(given["historydir"])
        return search(judge, history, given["good"], given["bad"], nightlies=given["nightlies"])
