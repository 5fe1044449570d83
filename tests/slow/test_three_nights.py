"""The workflow's own shell lines, against a bare repository, with fresh machines for each job."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import yaml

from tests.support.cli import ROOT, needs, verdict
from tests.support.models import passing_files, tar_bytes, unary, write_passing_case
from tests.support.servers import commit, git, mirror, pointer_to
from tests.support.stand_ins import stand_in_toolchain, write_script

WORKFLOWS = ROOT / ".github" / "workflows"
NIGHTLY = yaml.safe_load((WORKFLOWS / "nightly.yml").read_text())["jobs"]
PULL_REQUEST = yaml.safe_load((WORKFLOWS / "pull-request.yml").read_text())["jobs"]
# Sorted and dealt, the first shard has "breaks" and "mends", the second the other two.
MODELS = ("breaks", "flakes", "mends", "steady-int8")
CRASH = "kill -SEGV $$"


class Team:
    def __init__(self, folder, mirror_url):
        self.folder, self.remote, self.jobs = folder, folder / "remote.git", 0
        git(folder, "init", "-q", "--bare", self.remote)
        commit(folder / "code", {"README.md": b"A team's repository."})
        git(folder / "code", "push", "-q", self.remote, "HEAD:refs/heads/main")
        extra = ["--zoo", folder / "zoo", "--mirror", mirror_url, "--iree", folder / "iree"]
        command = shlex.join([sys.executable, str(ROOT / "zoo_runner.py")])
        # Only a check takes these; it is spared the thousands of operator cases.
        write_script(
            folder / "bin" / "zoo-runner",
            f'[ "$1" = --config ] || exec {command} "$@"\n'
            'for word; do shift; [ "$word" = ops ] && word=zoo; set -- "$@" "$word"; done\n'
            f'exec {command} "$@" -s zoo {shlex.join(map(str, extra))}',
        )
        write_script(folder / "bin" / "gh", "true")

    def compiler_of(self, day, **faults):
        version = f"3.15.0rc2027010{day} @ {str(day) * 40}"
        stand_in_toolchain(self.folder / "iree", version=version, compile_faults=faults)

    def job(self, definition, shards=(), **variables):
        """Returns its folder and its first status other than 0."""
        self.jobs += 1
        machine, status = self.folder / f"job {self.jobs}", 0
        git(self.folder, "clone", "-q", "--depth=1", "-b", "main", self.remote.as_uri(), machine)
        for artifact in shards:
            shutil.copytree(artifact, machine / "shards", dirs_exist_ok=True)
        env = os.environ | variables
        env |= {
            "PATH": f"{self.folder / 'bin'}:{env['PATH']}",
            "XDG_CACHE_HOME": f"{machine}/.cache",
        }
        env |= {"GITHUB_STEP_SUMMARY": str(machine / "summary.md")}
        for step in definition["steps"]:
            is_due = not status or "!cancelled()" in step.get("if", "")
            is_due &= "env.NEW_IREE" not in step.get("if", "") or "NEW_IREE" in variables
            if is_due and "zoo-runner " in step.get("run", ""):
                bash = ["bash", "-eo", "pipefail", "-c", step["run"]]
                ended = subprocess.run(bash, cwd=machine, env=env, capture_output=True, text=True)
                print(ended.stdout, ended.stderr)
                assert "Traceback" not in ended.stderr
                status = status or ended.returncode
        return machine, status

    def shard(self, index):
        machine, status = self.job(NIGHTLY["check"], CONFIG="cpu", SHARD=str(index), SHARDS="2")
        assert status == 0
        return machine / "shards"

    def record_and_publish(self, shards):
        recorder, status = self.job(NIGHTLY["record"], shards)
        publisher, published = self.job(NIGHTLY["publish"], SITE_URL="https://example.org/zoo")
        assert published == 0
        runs = [json.loads(path.read_text()) for path in publisher.glob("history/cpu/*.json")]
        return status, (recorder / "summary.md").read_text(), runs, publisher / "public"


@pytest.fixture
def team(tmp_path):
    archives = {
        f"validated/{name}.tar.gz": tar_bytes(
            passing_files() | {"model/model.onnx": unary(name=name[:6]).SerializeToString()}
        )
        for name in MODELS
    }
    commit(tmp_path / "zoo", {path: pointer_to(content) for path, content in archives.items()})
    with mirror(archives) as server:
        yield Team(tmp_path, server.url)


def verdicts(runs, day):
    (run,) = (r for r in runs if r["toolchain"]["commit"][0] == str(day))
    return ["flaky" if result["flaky"] else verdict(result) for result in run["results"]]


def test_three_nights(team):
    passed, crashed = "passed:verify", "failed:compile:crash:SIGSEGV"

    team.compiler_of(1, mends=CRASH)
    status, summary, runs, site = team.record_and_publish([team.shard(1), team.shard(2)])
    assert (status, verdicts(runs, 1)) == (0, [passed, passed, crashed, passed])
    assert "First run: 3 of 4 cases passed" in (site / "index.html").read_text()

    once = f'mkdir {team.folder}/flaked && {CRASH}; exec {team.folder}/real/iree-compile "$@"'
    stand_in_toolchain(team.folder / "real")
    team.compiler_of(2, breaks=CRASH, flakes=once)
    shards = [team.shard(1), team.shard(2)]
    (issue,) = team.folder.glob("job */reproducers/cpu/zoo--breaks-??????/issue.md")
    assert "Last good: `IREE 3.15.0rc20270101" in issue.read_text()
    status, summary, runs, site = team.record_and_publish(shards)
    assert (status, verdicts(runs, 2)) == (1, [crashed, "flaky", passed, passed])
    assert "**1 regression, 1 fix**" in summary
    assert "| `zoo/flakes` | compile crash (SIGSEGV), then passed |" in summary
    assert "1 regression, 1 fix since" in (site / "index.html").read_text()
    page = (site / "cases" / "zoo~flakes.html").read_text()
    log = re.search(r'Attempts: compile crash.*?href="\.\./(.*?)".*, then passed', page)[1]
    assert "died of SIGSEGV" in (site / log).read_text()

    team.compiler_of(3, breaks=CRASH)
    first = team.shard(1)
    status, summary, runs, site = team.record_and_publish([first])
    assert (status, verdicts(runs, 3)) == (2, [crashed, "error:lost", passed, "error:lost"])
    assert "### Still open (1)" in summary
    assert "Incomplete run" in (site / "index.html").read_text()

    # In the morning someone runs the lost shard again. An open regression fails no second night.
    status, summary, runs, site = team.record_and_publish([first, team.shard(2)])
    assert (status, len(runs), len(list(site.glob("runs/*")))) == (0, 4, 3)
    assert "Incomplete run" not in (site / "index.html").read_text()

    tip = git(team.remote, "rev-parse", "history")
    team.compiler_of(4, steady=CRASH)
    machine, status = team.job(PULL_REQUEST["judge"])
    failures = ElementTree.parse(machine / "junit.xml").findall(".//testcase[failure]")
    assert (status, [test.get("name") for test in failures]) == (1, ["zoo/steady-int8"])
    assert len(list(machine.glob("history/cpu/*"))) == 4
    assert git(team.remote, "rev-parse", "history") == tip
    assert git(team.remote, "ls-tree", "--name-only", "main") == "README.md"


def test_a_pull_request_is_compared_with_the_recorded_build(cli):
    write_passing_case(cli.folder / "m" / "a", name="steady")
    cli("--config", "cpu", "-s", "m")
    new = stand_in_toolchain(cli.folder / "new", compile_faults={"steady": CRASH})
    (step,) = (s["run"] for s in PULL_REQUEST["judge"]["steps"] if s.get("name") == "Compare")
    finished = cli(*shlex.split(step.replace("smoke", "m").replace("$NEW_IREE", str(new)))[1:])
    assert finished.status == 1
    assert "`m/a`" in (cli.folder / "comparison.md").read_text()
    assert "SIGSEGV" in (cli.folder / "comparison.html").read_text()


def test_the_jobs_fit_together():
    check = NIGHTLY["check"]
    assert check["strategy"]["matrix"]["shard"] == list(range(1, check["env"]["SHARDS"] + 1))
    assert all("!cancelled()" in NIGHTLY[job]["if"] for job in ("record", "publish"))
    jobs = {**NIGHTLY, **PULL_REQUEST}
    assert [name for name, job in jobs.items() if job["permissions"]["contents"] != "read"] == [
        "record"
    ]
    assert not [s for job in jobs.values() for s in job["steps"] if "${{" in s.get("run", "")]


def test_actionlint_accepts_the_workflows():
    needs(shutil.which("actionlint"), "actionlint")
    ended = subprocess.run(["actionlint", *WORKFLOWS.glob("*.yml")], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (0, "")


def test_a_pull_request_installs_zoo_runner_and_never_the_project_around_it(tmp_path):
    text = (WORKFLOWS / "pull-request.yml").read_text()
    assert "vars." not in text
    assert '--iree "${NEW_IREE:-recorded}"' in text
    (install,) = (s["run"] for s in PULL_REQUEST["judge"]["steps"] if s.get("name") == "Install")
    write_script(tmp_path / "bin" / "pip", 'echo "pip $*"')

    def output(wanted):
        env = {"PATH": f"{tmp_path / 'bin'}:{os.defpath}", "ZOO_RUNNER": wanted}
        ended = subprocess.run(["bash", "-ec", install], cwd=tmp_path, env=env, capture_output=True)
        return ended.returncode, ended.stdout.decode()[:24]

    assert output(".") == (2, "::error::Set ZOO_RUNNER ")
    assert output("wheel") == (0, "pip install wheel\n")
