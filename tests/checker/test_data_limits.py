"""Test data is refused by its headers, before any of it is expanded."""

import tracemalloc
import zipfile

import numpy as np
import pytest
from numpy.lib import format as npy

from tests.support.models import X
from zoo_checker.errors import NotChecked
from zoo_checker.frontends.mlir.flag_file import FlaggedSet
from zoo_checker.verification import matching
from zoo_checker.verification.generate import generate_inputs
from zoo_checker.verification.matching import IllFormed
from zoo_checker.verification.stored import find_sets
from zoo_checker.verification.tensors import Interface, Slot

F32 = np.dtype("float32")
FIXED = Interface((Slot("x", F32, (2, 3)),), (Slot("y", F32, (2, 3)),))
DYNAMIC = Interface((Slot("x", F32, (None, None)),), (Slot("y", F32, (2, 3)),))


@pytest.fixture
def frugally():
    """Fails the test if the block takes more than a few megabytes."""
    tracemalloc.start()
    yield tracemalloc.reset_peak
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 << 20


@pytest.mark.parametrize(
    ("interface", "complaint"), [(FIXED, "but the model declares 'x'"), (DYNAMIC, "over the limit")]
)
def test_a_small_npz_of_a_large_array(tmp_path, monkeypatch, frugally, interface, complaint):
    monkeypatch.setattr(matching, "MAX_BYTES", 1 << 20)
    np.savez_compressed(tmp_path / "io.npz", x=np.zeros((4000, 4000), F32), y=X)
    frugally()
    with pytest.raises(IllFormed, match=complaint):
        find_sets([tmp_path])[0].read(interface)


@pytest.mark.parametrize("name", ["input_0.npy", "io.npz"])
def test_a_header_that_claims_more_than_there_is(tmp_path, frugally, name):
    with (tmp_path / "input_0.npy").open("wb") as file:
        npy.write_array_header_1_0(
            file, {"descr": "<f4", "fortran_order": False, "shape": (10**6,) * 2}
        )
    if name == "io.npz":
        with zipfile.ZipFile(tmp_path / name, "w") as bundle:
            bundle.write(tmp_path / "input_0.npy", "x.npy")
        (tmp_path / "input_0.npy").unlink()
    with pytest.raises(IllFormed, match=f"{name}.*header claims the shape"):
        find_sets([tmp_path])[0].read(DYNAMIC)


@pytest.mark.parametrize(
    ("interface", "complaint"),
    [(FIXED, "but the model declares"), (DYNAMIC, "37.3 GiB.*limit of 2 GiB")],
)
def test_one_number_for_a_huge_shape(tmp_path, frugally, interface, complaint):
    (flags := tmp_path / "flags.txt").write_text("--input=100000x100000xf32=1")
    with pytest.raises(IllFormed, match=complaint):
        FlaggedSet("flags", flags, (flags,)).read(interface)


def test_generated_inputs_are_limited_in_total(frugally):
    with pytest.raises(NotChecked, match="5,368,709,120 elements, over the limit"):
        generate_inputs([Slot(f"x{n}", F32, (2**28,)) for n in range(20)], {})
