"""Gives each plan its journal: a new one, or the one that an earlier try at it left."""

import secrets
import shlex
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from zoo_checker.errors import SetupError
from zoo_checker.execution.case_files import has_changed
from zoo_checker.execution.journal import Heading, Journal, read_heading
from zoo_checker.execution.plan import Plan
from zoo_checker.execution.request import require_text
from zoo_checker.execution.run_folder import InUse, RunFolder, run_folders
from zoo_checker.execution.task import Outcome
from zoo_checker.results import Run, run_id, without_credentials
from zoo_checker.toolchain.identify import fingerprint_of_all


def last_command(workdir: Path) -> tuple[str, ...]:
    """That of the newest run that was started from this directory and has not ended."""
    headings = [heading for _, heading in _unfinished(workdir)]
    for heading in headings:
        if heading.command and heading.directory == str(Path.cwd()):
            if heading.lacks_credentials:
                raise SetupError(
                    "--resume: that run's command had a password, which was not saved. Type the "
                    f"command again with it, and add --resume: {shlex.join(heading.command)}"
                )
            return heading.command
    hint = f" that began here; the newest began in {headings[0].directory}" if headings else ""
    raise SetupError(f"--resume: {workdir} holds no unfinished run{hint}")


def start_of_unfinished_rerun(workdir: Path, series: str) -> datetime | None:
    for _, heading in _unfinished(workdir):
        is_rerun = any(word.partition("=")[0] == "--rerun" for word in heading.command)
        if is_rerun and heading.run.config.name == series:
            return heading.run.started
    return None


def new_journal(plan: Plan, command: Sequence[str]) -> tuple[Run, Journal]:
    journal = Journal(RunFolder(plan.request.workdir, plan.run.id))
    journal.begin(_heading(plan, plan.run, command))
    return plan.run, journal


def resumed_journal(plan: Plan, command: Sequence[str]) -> tuple[Run, Journal]:
    """The run gets a new id, and supersedes whatever was recorded under the earlier ones."""
    obstacles = []
    for folder, heading in _unfinished(plan.request.workdir):
        earlier = heading.run
        if earlier.config.name != plan.run.config.name or earlier.shard != plan.run.shard:
            continue
        if difference := _difference(heading, plan):
            obstacles.append(f"run {earlier.id} and this one have different {difference}")
            continue
        with suppress(InUse):
            journal = Journal(RunFolder(plan.request.workdir, folder.name, wait=False))
            _carry_over(journal, earlier, plan)
            run = replace(
                plan.run,
                id=run_id(earlier.started, secrets.token_hex(3)),
                started=earlier.started,
                sorts_as=earlier.sorts_as,
                supersedes=(*earlier.supersedes, earlier.id),
            )
            journal.begin(_heading(plan, run, command))
            return run, journal
        obstacles.append(f"run {earlier.id} is still going on")
    nothing = f"{plan.request.workdir} holds no unfinished run of {plan.run.config.name}"
    raise SetupError(f"--resume: {next(iter(obstacles), nothing)}")


def _carry_over(journal: Journal, earlier: Run, plan: Plan) -> None:
    label = earlier.host.label_within(plan.run) if earlier.host else None
    for case in (case for case in plan.cases if case.id in journal.results):
        if has_changed(case, since=earlier.started):
            del journal.results[case.id]
        elif label and not (result := journal.results[case.id]).host:
            journal.add(Outcome(replace(result, host=label)))


def _unfinished(workdir: Path) -> list[tuple[Path, Heading]]:
    """The newest first."""
    folders = run_folders(workdir)
    found = [(folder, heading) for folder in folders if (heading := read_heading(folder))]
    return sorted(found, key=lambda item: item[1].run.started, reverse=True)


def _heading(plan: Plan, run: Run, command: Sequence[str]) -> Heading:
    require_text([*command, str(Path.cwd()), str(plan.request.workdir)])
    return Heading(
        run=run,
        command=tuple(map(without_credentials, command)),
        lacks_credentials=any(word != without_credentials(word) for word in command),
        directory=str(Path.cwd()),
        settings_digest=_settings_digest(plan),
        tools=fingerprint_of_all(plan.setup.tools),
    )


def _difference(heading: Heading, plan: Plan) -> str | None:
    def with_digest(run: Run, digest: str) -> Run:
        return replace(run, config=replace(run.config, digest=digest))

    earlier = with_digest(heading.run, heading.settings_digest)
    is_rebuilt = heading.tools not in (None, fingerprint_of_all(plan.setup.tools))
    difference = earlier.unlike(with_digest(plan.run, _settings_digest(plan)))
    return difference or ("toolchains: IREE's tools have been rebuilt" if is_rebuilt else None)


def _settings_digest(plan: Plan) -> str:
    return plan.request.config.without_expectations().digest(plan.request.flags)
