import pytest


@pytest.fixture(scope="module", autouse=True)
def _no_symbolizer():
    """It takes longer over a crash than the compiler does. The quick tests keep it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LLVM_DISABLE_SYMBOLIZATION", "1")
        yield
