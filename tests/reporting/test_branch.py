"""Several jobs and one bare repository."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from report.errors import ReportError
from report.history.branch import Branch
from report.history.formats import encode_run
from report.history.pruning import Policy, prune, remove_run
from report.history.store import History
from tests.support.histories import CRASH, PASS, TEXTS, history_of, night
from tests.support.servers import commit, git
from tests.support.stand_ins import write_script


@pytest.fixture
def job(tmp_path):
    git(tmp_path, "init", "-q", "--bare", "remote.git")

    def start(name, *runs, branch="history"):
        history = history_of(tmp_path / name, *runs)
        return history, Branch(history.folder, (tmp_path / "remote.git").as_uri(), branch)

    return start


def ids(history):
    return sorted(stored.header.id for stored in History(history.folder).files())


def test_jobs_that_all_find_no_branch_and_push_at_once_lose_nothing(job):
    jobs = [job(f"job {n}", night(n, {"a": CRASH}))[1] for n in range(4)]
    assert not any(branch.pull() for branch in jobs)
    with ThreadPoolExecutor() as pool:
        list(pool.map(Branch.push, jobs))
    history, branch = job("reader")
    assert branch.pull()
    assert ids(history) == ["cpu-0", "cpu-1", "cpu-2", "cpu-3"]
    assert history.text(CRASH.log) == TEXTS[CRASH.log]
    assert branch.push() == 0


def test_a_rejected_push_is_tried_again(job, tmp_path):
    write_script(tmp_path / "remote.git/hooks/pre-receive", "[ -e once ] || { touch once; false; }")
    assert job("a", night(0, {"a": PASS}))[1].push() == 1
    assert git(tmp_path / "remote.git", "log", "--format=%s", "history") == "Record cpu/cpu-0"


@pytest.mark.parametrize("pruner_first", [True, False])
def test_a_prune_spreads_but_spares_the_log_of_another_jobs_new_run(job, pruner_first):
    pruned, pruner = job("pruner", night(0, {"a": CRASH}), night(1, {"a": PASS}))
    pruner.push()
    added, adder = job("adder")
    adder.pull()
    assert prune(pruned, Policy(newest=1, period=None), dry_run=False).logs
    added.append(night(2, {"a": CRASH}), TEXTS.__getitem__)
    for branch in (pruner, adder) if pruner_first else (adder, pruner):
        branch.push()
    history, reader = job("reader")
    reader.pull()
    assert (ids(history), history.text(CRASH.log)) == (["cpu-1", "cpu-2"], TEXTS[CRASH.log])


def test_what_is_missing_or_damaged_is_restored_and_what_is_not_history_stays_out(job, tmp_path):
    history, branch = job("a", night(0, {"a": CRASH}), night(1, {"a": PASS}))
    (history.folder / "README.md").write_text("Ours.")
    assert branch.push() == 4
    (history.folder / "cpu" / "cpu-0.json").unlink()
    (history.folder / "cpu" / "cpu-1.json").write_text("")
    (history.folder / "cpu" / "cpu-2.json").write_text("{")
    history.text_path(CRASH.log).unlink()
    assert branch.push() == 0
    assert (ids(history), history.text(CRASH.log)) == (["cpu-0", "cpu-1"], TEXTS[CRASH.log])


def test_another_branch_takes_nothing_away(job):
    job("a", night(0, {"a": PASS}))[1].push()
    job("b", night(1, {"a": PASS}), branch="other")[1].push()
    history, branch = job("a", branch="other")
    branch.pull()
    assert ids(history) == ["cpu-0", "cpu-1"]


def test_a_branch_of_code_or_a_remote_out_of_reach_is_not_taken_for_a_first_night(job, tmp_path):
    commit(tmp_path / "code", {"README.md": b"ours"})
    git(tmp_path / "code", "push", "-q", tmp_path / "remote.git", "HEAD:refs/heads/main")
    with pytest.raises(ReportError, match="a branch of its own"):
        job("a", night(0, {"a": PASS}), branch="main")[1].push()
    with pytest.raises(ReportError, match="cannot fetch the branch history"):
        Branch(tmp_path / "b", (tmp_path / "gone").as_uri(), "history").pull()


def test_a_copy_of_a_run_is_not_pushed_and_one_that_was_is_taken_back(job, tmp_path):
    history, branch = job("a", night(0, {"a": PASS}))
    original = history.folder / "cpu" / "cpu-0.json"
    shutil.copy(original, original.with_name("cpu-0 (copy).json"))
    assert (branch.push(), branch.history.problems) == (1, {})
    remote = tmp_path / "remote.git"
    assert git(remote, "ls-tree", "-r", "--name-only", "history") == "cpu/cpu-0.json"

    files = {f"cpu/{name}.json": original.read_bytes() for name in ("a-0", "cpu-0")}
    commit(tmp_path / "by hand", files)
    git(tmp_path / "by hand", "push", "-qf", remote, "HEAD:refs/heads/history")
    _, fresh = job("fresh")
    assert (fresh.push(), fresh.history.problems) == (1, {})
    assert git(remote, "ls-tree", "-r", "--name-only", "history") == "cpu/cpu-0.json"


@pytest.mark.parametrize("is_on_the_branch", [False, True])
def test_a_sound_log_wins_over_an_emptied_one(job, tmp_path, is_on_the_branch):
    emptied, first = job("emptied", night(0, {"a": CRASH}))
    emptied.text_path(CRASH.log).write_text("")
    if is_on_the_branch:
        commit(
            tmp_path / "by hand",
            {str(emptied.text_path(CRASH.log).relative_to(emptied.folder)): b""},
        )
        git(tmp_path / "by hand", "push", "-q", tmp_path / "remote.git", "HEAD:refs/heads/history")
    first.push()
    sound, second = job("sound", night(1, {"a": CRASH}))
    second.pull()
    second.push()
    first.pull()
    assert emptied.text(CRASH.log) == sound.text(CRASH.log) == TEXTS[CRASH.log]


def test_a_run_that_is_damaged_past_its_header_is_named_and_not_pushed(job):
    damaged, first = job("damaged", night(0, {"a": CRASH}))
    path = damaged.files()[0].path
    path.write_text(path.read_text().replace('"failed"', '"faiked"'))
    first.push()
    assert list(first.history.problems) == [path]
    job("sound", night(0, {"a": CRASH}))[1].push()
    first.pull()
    assert History(damaged.folder).files()[0].read().results[0].is_failure


def test_a_json_file_of_a_run_is_a_copy_of_it_even_if_it_was_pushed_first(job, tmp_path):
    run = night(0, {"a": CRASH})
    (tmp_path / "stray/cpu").mkdir(parents=True)
    (tmp_path / "stray/cpu/run-0.json").write_bytes(b"".join(encode_run(run, TEXTS.__getitem__)))
    job("stray")[1].push()
    _, branch = job("ci", run)
    branch.push()
    assert branch.history.problems == {}
    names = git(tmp_path / "remote.git", "ls-tree", "-r", "--name-only", "history", "cpu")
    assert names == "cpu/cpu-0.json"


def test_a_pruned_run_does_not_come_back_under_another_name(job):
    history, branch = job("a", night(0, {"a": PASS}), night(1, {"a": CRASH}))
    branch.push()
    (history.folder / "cpu").rename(history.folder / "cpu-old")
    remove_run(History(history.folder), "cpu-1", dry_run=False)
    (note,) = history.pruning_notes()
    note.write_bytes(note.read_bytes() + b"# caf\xe9\n")
    branch.push()
    assert ids(history) == ["cpu-0"]
