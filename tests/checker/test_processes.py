import itertools
import os
import resource
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from types import SimpleNamespace

import psutil
import pytest

from tests.support.cli import wait_until
from zoo_checker.errors import NotChecked, Stopped
from zoo_checker.processes import child
from zoo_checker.processes import warm as warm_module
from zoo_checker.processes.child import Limits, run
from zoo_checker.processes.output import HEAD_BYTES, TAIL_BYTES
from zoo_checker.processes.warm import Program, WarmPool
from zoo_checker.results import Cause
from zoo_checker.toolchain.failures import read_failure
from zoo_checker.toolchain.signatures import ModelContents

AMPLE = Limits(60)


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_an_exit_status_that_comes_after_the_sign_of_the_end_is_awaited(monkeypatch):
    monkeypatch.setattr(child, "_readable_at_end_of", lambda _: os.open(os.devnull, os.O_RDONLY))
    assert run(["sh", "-c", "sleep 0.1; exit 7"], AMPLE).code == 7


def test_a_timeout_ends_grandchildren_that_ignore_sigterm():
    ended = run(["sh", "-c", "trap '' TERM; sleep 600 & echo $!; wait"], Limits(1))
    assert ended.exceeded is Cause.TIMEOUT
    wait_until(lambda: is_gone(ended.output))


def test_a_clean_exit_is_not_held_up_by_a_grandchild_with_the_pipe():
    ended = run(["sh", "-c", "sleep 600 & echo $!"], AMPLE)
    assert ended.ok
    wait_until(lambda: is_gone(ended.output))


def test_a_clean_exit_also_ends_a_grandchild_that_has_closed_its_output():
    # It may hold a device, for which the next case would wait until its timeout.
    ended = run(["sh", "-c", "sleep 600 >&- 2>&- & echo $!"], AMPLE)
    assert ended.ok
    wait_until(lambda: is_gone(ended.output))


def test_a_peak_after_the_samples_have_passed_ours_still_counts():
    ours = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    program = f"import time; x = b'x' * ({ours} << 20); time.sleep(0.3); y = b'x' * (200 << 20)"
    assert run([sys.executable, "-c", program], AMPLE).peak_memory >> 20 > ours + 200


def test_a_hang_with_closed_output_still_times_out():
    assert run(["sh", "-c", "exec sleep 600 >&- 2>&-"], Limits(0.3)).exceeded is Cause.TIMEOUT


def test_a_flood_is_capped_and_keeps_both_ends():
    flood = r"printf 'first\377'; head -c 50000000 /dev/zero; echo last"
    output = run(["sh", "-c", flood], AMPLE).output
    assert output.startswith("first\ufffd")
    assert output.endswith("last\n")
    assert len(output) < HEAD_BYTES + TAIL_BYTES + 100


def test_memory_counts_the_whole_tree():
    eat = f"{sys.executable} -c 'import time; x = b\"x\" * 2**28; time.sleep(600)'; true"
    assert run(["sh", "-c", eat], Limits(60, memory=2**27)).exceeded is Cause.MEMORY


def test_time_in_which_the_runner_was_suspended_is_not_the_childs(monkeypatch):
    readings = itertools.chain([0], itertools.count(10_000, 0.001))
    clock = SimpleNamespace(monotonic=lambda: next(readings), sleep=time.sleep)
    monkeypatch.setattr(child, "time", clock)
    assert run(["sleep", "0.2"], AMPLE).ok


def test_stopping_abandons_the_child():
    stop = Event()
    stop.set()
    with pytest.raises(Stopped):
        run(["sleep", "600"], AMPLE, stop=stop)


SERVED = """
import os, sys, time
kept = []
def main():
    print(os.getpid())
    kept.append(b"x" * (2**28 if sys.argv[1] == "grow" else 1))
    if sys.argv[1] == "fail": raise ValueError("on purpose")
    if sys.argv[1] == "meet":
        os.mkdir(f"here-{os.getpid()}")
        while sum(name.startswith("here-") for name in os.listdir()) < 2: time.sleep(0.01)
    if sys.argv[1] == "hang": time.sleep(600)
    if sys.argv[1] == "crash" or sys.argv[1] == "crash-if-used" and len(kept) > 1: os.abort()
"""


@pytest.fixture
def warm(tmp_path, monkeypatch):
    (tmp_path / "served.py").write_text(SERVED)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    pool, program = WarmPool(), Program(Path(sys.executable), "served:main")

    def serve(action, limits=AMPLE, guest=None):
        return pool.run(program, [action], tmp_path, limits, Event(), guest)

    yield serve
    pool.close()


def test_a_warm_command_outlives_ordinary_failures(warm):
    first, failed = warm("work"), warm("fail")
    assert (first.code, failed.code) == (0, 1)
    assert "ValueError: on purpose" in failed.output
    assert warm("work").output == first.output


@pytest.mark.parametrize(
    ("action", "code", "exceeded"),
    [("crash", -6, None), ("hang", -9, Cause.TIMEOUT), ("grow", 0, None)],
)
def test_it_is_replaced_after_a_crash_a_timeout_or_growth(warm, action, code, exceeded):
    first = warm("work")
    ended = warm(action, Limits(0.5) if action == "hang" else AMPLE)
    assert (ended.code, ended.exceeded) == (code, exceeded)
    assert warm("work").ok
    assert is_gone(first.output)


def test_a_crash_that_needs_a_used_process_is_not_the_tools_fault(warm):
    warm("work")
    assert warm("crash-if-used").ok


def test_threads_share_a_process_unless_it_keeps_them_waiting(warm, monkeypatch):
    with ThreadPoolExecutor(2) as threads:
        with monkeypatch.context() as patient:
            patient.setattr(warm_module, "_START_SECONDS", 600)
            assert len({ended.output for ended in threads.map(warm, ["work"] * 6)}) == 1
        assert all(ended.ok for ended in threads.map(warm, ["meet"] * 2))


def test_a_script_runs_warm_with_its_own_exit_status(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import os, sys\nif __name__ == '__main__': print(os.getpid()); sys.exit(int(sys.argv[1]))"
    )
    pool, program = WarmPool(), Program(Path(sys.executable), str(script))
    pool.start_early(program)
    first, second = (pool.run(program, [code], tmp_path, AMPLE, Event()) for code in "30")
    pool.close()
    assert (first.code, second.code, second.output) == (3, 0, first.output)
    assert is_gone(first.output)


def test_a_guest_runs_in_the_programs_process_and_leaves_it_serving(warm, tmp_path):
    guest = tmp_path / "guest.py"
    guest.write_text("import os, sys; print(os.getpid()); sys.exit(int(sys.argv[1]))")
    before, visit, after = warm("work"), warm("3", guest=guest), warm("work")
    assert (visit.code, after.code) == (3, 0)
    assert before.output == visit.output == after.output


def test_a_command_that_cannot_start_is_our_problem(tmp_path):
    absent = Program(Path(sys.executable), "absent:main")
    ended = WarmPool().run(absent, [], tmp_path, AMPLE, Event())
    problem = read_failure("tool", ended, AMPLE, ModelContents())
    assert isinstance(problem, NotChecked)
    assert "No module named 'absent'" in str(problem)


@pytest.mark.parametrize("mebibytes", [60, 900])
def test_peak_memory_is_the_childs_own_whether_below_or_above_ours(mebibytes):
    ours = b"x" * 2**28
    program = f"import time; x = b'x' * ({mebibytes} << 20); time.sleep(0.5)"
    peak = run([sys.executable, "-c", program], AMPLE).peak_memory
    assert mebibytes < peak / 2**20 < mebibytes + 30
    assert ours


def test_cpu_time_counts_the_work_of_grandchildren_and_no_waiting():
    spin = f"{sys.executable} -c 'import time\nwhile time.process_time() < 0.3: pass'"
    ended = run(["sh", "-c", f"{spin}; sleep 1"], AMPLE)
    assert 0.3 <= ended.cpu_seconds < ended.seconds - 0.9


def test_probing_a_childs_pace_leaves_later_children_all_cores():
    assert run(["sleep", "1"], AMPLE).pace > 0
    assert int(run(["nproc"], AMPLE).output) == len(os.sched_getaffinity(0))


FORKED = """
import os, signal, sys, time
print(os.getppid(), hasattr(sys, "spoiled"), os.environ["GIVEN"], flush=True)
sys.spoiled = True
exec(sys.argv[1])
"""


def test_a_forking_program_keeps_its_uses_apart_and_meters_each_alone(tmp_path):
    (tmp_path / "load.py").write_text("import sys; sys.ballast = b'x' * (200 << 20)")
    (guest := tmp_path / "guest.py").write_text(FORKED)
    program = Program(Path(sys.executable), str(tmp_path / "load.py"), True, (("GIVEN", "yes"),))
    pool = WarmPool()

    def use(code):
        return pool.run(program, [code], tmp_path, Limits(60, 330 << 20), Event(), guest)

    first, second = use("time.sleep(0.3)"), use("sys.exit('why')")
    assert first.ok
    assert first.output.split()[1:] == ["False", "yes"]
    assert (second.code, second.output) == (1, f"{first.output}why\n")
    assert use("x = b'x' * (200 << 20); time.sleep(60)").exceeded is Cause.MEMORY
    assert use("os.kill(os.getpid(), signal.SIGSEGV)").code == -signal.SIGSEGV
    assert use("os._exit(7)").code == 7
    pool.close()


def test_a_program_that_is_killed_before_its_first_use_was_killed_and_not_broken(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import os, threading; threading.Timer(0.5, os.kill, [os.getpid(), 9]).start()"
    )
    pool, program = WarmPool(), Program(Path(sys.executable), str(script))
    pool.start_early(program)
    server = max(psutil.Process().children(), key=lambda one: (one.create_time(), one.pid))
    wait_until(lambda: server.status() == psutil.STATUS_ZOMBIE)
    assert pool.run(program, [], tmp_path, AMPLE, Event()).code == -signal.SIGKILL
