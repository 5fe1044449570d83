import os
import random

import pytest
from hypothesis import settings
from joblib import cpu_count

from tests.support.cli import Cli


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=0, help="The first seed of the fault tests.")
    parser.addoption("--times", type=int, default=1, help="How many seeds, and times the examples.")


def pytest_configure(config):
    # Else every process that a test starts would compile our source again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # As the command does for itself and its helpers.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    times = config.getoption("times")
    examples = {"max_examples": 100 * times, "derandomize": times == 1}
    settings.register_profile("ours", deadline=None, print_blob=True, **examples)
    settings.load_profile("ours")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait for a timeout or a download."""
    return min(8, cpu_count() + 1)


def is_short(path):
    name = path.stem.removeprefix("test_")
    if path.parent.name in ("checker", "reporting"):
        return name not in ("index", "processes")
    return name in ("alarms", "configured_runs", "from_history", "mishaps", "properties", "servers")


def pytest_collection_modifyitems(config, items):
    # Short files last, so that the workers end together.
    items.sort(key=lambda item: is_short(item.path))
    for item in items:
        if item.get_closest_marker("long") and config.getoption("times") == 1:
            item.add_marker(pytest.mark.skip(reason="only in the long mode: make test-long"))


def pytest_generate_tests(metafunc):
    if "dice_seed" in metafunc.fixturenames:
        first, times = map(metafunc.config.getoption, ("seed", "times"))
        metafunc.parametrize("dice_seed", range(first, first + times))


@pytest.fixture
def dice(dice_seed):
    """A test that asks for it runs once for each seed."""
    return random.Random(dice_seed)


@pytest.fixture(scope="session")
def shared_workdir(tmp_path_factory, worker_id):
    """One for all tests and workers, so that the built-in cases are written once."""
    base = tmp_path_factory.getbasetemp()
    return (base if worker_id == "master" else base.parent) / "work földer"


@pytest.fixture(scope="session", autouse=True)
def _folder_for_compile_once(shared_workdir):
    folder = shared_workdir.with_name("modules")
    folder.mkdir(exist_ok=True)
    os.environ["TEST_MODULES"] = str(folder)


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


@pytest.fixture(scope="module")
def module_cli(tmp_path_factory):
    """For one run that several tests look at."""
    return Cli(tmp_path_factory.mktemp("module"))
