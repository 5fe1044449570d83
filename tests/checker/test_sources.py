import pytest

from tests.support.servers import commit, git, pointer_to
from zoo_checker.config.configuration import Configuration
from zoo_checker.errors import SetupError
from zoo_checker.sources.case import Case, Exclusion
from zoo_checker.sources.catalog import list_sources
from zoo_checker.sources.selection import CaseFilter, select
from zoo_checker.sources.smoke import SMOKE
from zoo_checker.sources.zoo import Zoo


@pytest.fixture
def ids(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def ids(*specs, zoo=None, afresh=False):
        listings = list_sources(specs, Zoo(zoo and str(zoo)), tmp_path / "work", afresh=afresh)
        return sorted(case.id for listing in listings for case in listing.cases)

    return ids


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_ids_come_from_prefix_and_path(ids, tmp_path):
    touch(tmp_path / "nets", "a/model.onnx", "a/b.onnx", "squeezenet1.0-7.tar.gz", "c/d.ZIP")
    touch(tmp_path / "nets", "._twin.onnx", ".git/x.onnx", "notes.txt")
    assert ids("nets/") == ["nets/a", "nets/a/b", "nets/c/d", "nets/squeezenet1.0-7"]
    assert ids("nets/a/model.onnx", "mine=nets/a/b.onnx") == ["local/a", "mine/b"]
    assert ids("nets/a") == ["a/a", "a/b"]


def test_linked_folders_are_followed_but_not_in_circles(ids, tmp_path):
    touch(tmp_path, "nets/z/a.onnx", "elsewhere/b.onnx")
    (tmp_path / "nets" / "linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "nets" / "alias").symlink_to("z")
    (tmp_path / "nets" / "z" / "loop").symlink_to("..")
    assert ids("nets") == ["nets/linked/b", "nets/z/a"]


@pytest.mark.parametrize(
    ("specs", "complaint"),
    [
        (["twice"], r"two cases would be called twice/a: .*a\.onnx and .*a\.zip"),
        (["one/a.onnx", "twice/a.zip"], "two cases would be called local/a"),
        (["./ops"], "'ops' is reserved"),
        (["hf=one"], "'hf' is reserved"),
        (["mine=ops"], "keeps its prefix"),
        (["nowhere"], "no such file or folder"),
        (["docs"], "holds no model"),
        (["docs/a.txt"], "not a kind of file"),
    ],
)
def test_bad_sources_are_explained(ids, tmp_path, specs, complaint):
    touch(tmp_path, "twice/a.onnx", "twice/a.zip", "one/a.onnx", "ops/a.onnx", "docs/a.txt")
    with pytest.raises(SetupError, match=complaint):
        ids(*specs)


def test_a_git_url_is_a_source(ids, tmp_path):
    commit(tmp_path / "nets.git", {"vision/a.onnx": b"model"})
    assert ids((tmp_path / "nets.git").as_uri()) == ["nets/vision/a"]


def test_the_zoo_is_cloned_shallow_updated_and_serves_offline(ids, tmp_path, caplog):
    remote = tmp_path / "remote"
    commit(remote, {"validated/a.tar.gz": pointer_to(b"a"), "other/z.tar.gz": b""})
    commit(remote, {"validated/x/b.tar.gz": pointer_to(b"b"), "validated/x/b.onnx": b""})
    assert ids("zoo", zoo=remote.as_uri()) == ["zoo/a", "zoo/b"]
    (clone,) = (path.parent for path in tmp_path.glob("work/clones/*/.git"))
    assert git(clone, "rev-list", "--count", "HEAD") == "1"

    commit(remote, {"validated/a.tar.gz": None, "validated/c.tar.gz": pointer_to(b"c")})
    (clone / ".git" / "index.lock").touch()
    assert ids("zoo", zoo=remote.as_uri()) == ["zoo/b", "zoo/c"]

    (clone / "stray").touch()
    assert ids("zoo", zoo=remote.as_uri(), afresh=True) == ["zoo/b", "zoo/c"]
    assert not (clone / "stray").exists()

    (clone / ".git" / "HEAD").unlink()
    assert ids("zoo", zoo=remote.as_uri()) == ["zoo/b", "zoo/c"]

    remote.rename(tmp_path / "gone")
    with pytest.raises(SetupError, match="cannot clone"):
        ids("zoo", zoo=remote.as_uri(), afresh=True)
    assert ids("zoo", zoo=remote.as_uri()) == ["zoo/b", "zoo/c"]
    assert "using the earlier clone" in caplog.text


def test_a_users_checkout_is_never_reset_or_cleaned(ids, tmp_path):
    commit(tmp_path / "mine", {"validated/a.tar.gz": b"committed"})
    (tmp_path / "mine/validated/a.tar.gz").write_bytes(b"edited")
    touch(tmp_path, "mine/validated/untracked.tar.gz")
    assert ids("zoo", zoo="mine", afresh=True) == ["zoo/a", "zoo/untracked"]
    assert (tmp_path / "mine/validated/a.tar.gz").read_bytes() == b"edited"


@pytest.mark.pinned
def test_smoke_names_real_cases_and_lists_whole_suites(shared_workdir):
    ops, light = list_sources(["smoke"], Zoo(), shared_workdir)
    assert {case.id for case in (*ops.cases, *light.cases)} == SMOKE
    assert (len(ops.source.listing), len(light.source.listing)) == (2228, 9)
    both = list_sources(["smoke", "light"], Zoo(), shared_workdir)
    assert [len(listing.cases) for listing in both] == [len(SMOKE) - 1, 9]


CASES = [
    Case("zoo/mnist-1", None, exclusion=Exclusion("deprecated", "old")),
    *(Case(name, None) for name in ("zoo/mnist-12", "zoo/mnist-8", "x/mnist-8", "x/my net[2]")),
]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["zoo/mnist-8"], ["zoo/mnist-8"]),
        (["mnist-8"], ["zoo/mnist-8", "x/mnist-8"]),
        (["mnist-1"], ["zoo/mnist-1"]),
        ([" mnist-12,\tzoo/mnist-8 ", "mnist-12"], ["zoo/mnist-12", "zoo/mnist-8"]),
        (["mnist-1*"], ["skip zoo/mnist-1", "zoo/mnist-12"]),
        (["x/*"], ["x/mnist-8", "x/my net[2]"]),
        (["my net[2]"], ["x/my net[2]"]),
    ],
)
def test_selection(values, expected):
    cases = select(CASES, CaseFilter(values), Configuration()).cases
    assert [f"skip {case.id}" if case.exclusion else case.id for case in cases] == expected


def test_exclusions_can_be_overridden():
    assert select(CASES, CaseFilter([]), Configuration()).cases[0].exclusion
    assert (
        not select(CASES, CaseFilter([], override_exclusions=True), Configuration())
        .cases[0]
        .exclusion
    )


@pytest.mark.parametrize(
    ("value", "complaint"),
    [("mnist", "Close matches: mnist-"), ("mnits-8", "Close matches: mnist-8"), (" ", "no name")],
)
def test_a_substring_or_typo_selects_nothing(value, complaint):
    with pytest.raises(SetupError, match=complaint):
        select(CASES, CaseFilter([value]), Configuration())
