"""What the digest of a Python case covers of its postprocess."""

import sys
from importlib.util import module_from_spec, spec_from_file_location

from zoo_checker.frontends.python.own_code import MODULE, uses_of

POSTPROCESSES = """
import dataclasses, functools, types
import numpy as np
LIMITS, SCALE, DIGITS, HERE = [{"top": 77}], np.float32(77), 77, __file__
def by_default(y, digits=DIGITS): return y * digits
def with_extra(y, extra): return y * 77
class Scaler:
    def __call__(self, y): return y * 77
class Holder:
    def __init__(self, k): self.k = k
    def apply(self, y): return y * self.k
@functools.cache
def cached(): return 77
@dataclasses.dataclass(slots=True)
class Slotted:
    k: int
class Static:
    @staticmethod
    def apply(y): return y * DIGITS
class Config(dict):
    __getattr__ = dict.__getitem__
SPACE, SLOTTED, CONFIG, CHAIN = types.SimpleNamespace(k=77), Slotted(77), Config(k=77), 77
for _ in range(5000):
    CHAIN = Holder(CHAIN)
FUNCTIONS = {
    "namespace": lambda y: y * SPACE.k,
    "slots": lambda y: y * SLOTTED.k,
    "static": lambda y: Static.apply(y),
    "config": lambda y: y * CONFIG.k,
    "deep": CHAIN.apply,
    "vectorized": np.vectorize(by_default),
    "listed": lambda y: y * LIMITS[0]["top"],
    "numpy": lambda y: y * SCALE,
    "default": by_default,
    "partial": functools.partial(with_extra, extra=1),
    "object": Scaler(),
    "method": Holder(DIGITS).apply,
    "class": lambda y: Scaler()(y),
    "cached": lambda y: y * cached(),
    "untouched": lambda y: y * bool(HERE),
}
"""


def test_an_edit_is_noticed_however_a_postprocess_reaches_it(tmp_path, monkeypatch):
    def uses(number):
        file = tmp_path / f"cases{number}.py"
        file.write_text(POSTPROCESSES.replace("77", number))
        spec = spec_from_file_location(MODULE, file)
        monkeypatch.setitem(sys.modules, MODULE, module := module_from_spec(spec))
        spec.loader.exec_module(module)
        return {name: list(uses_of(function)) for name, function in module.FUNCTIONS.items()}

    first, edited = uses("77"), uses("78")
    assert [name for name in first if first[name] == edited[name]] == ["untouched"]


def test_the_order_of_a_dictionarys_names_does_not_count():
    assert list(uses_of({"a": 1, "b": 2})) == list(uses_of({"b": 2, "a": 1})) == ["1", "2"]
