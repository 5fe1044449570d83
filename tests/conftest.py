import pytest

from tests.support.cli import Cli


@pytest.fixture(scope="session")
def shared_workdir(tmp_path_factory, worker_id):
    """One for all tests and workers, so that the built-in cases are written once."""
    base = tmp_path_factory.getbasetemp()
    return (base if worker_id == "master" else base.parent) / "work földer"


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


@pytest.fixture(scope="module")
def module_cli(tmp_path_factory):
    """For one run that several tests look at."""
    return Cli(tmp_path_factory.mktemp("module"))
