"""Tests compile the same few models again and again. The real compiler does each once a session.

compile_once.sh does the like behind a stand-in, which is another process.
"""

import hashlib
import os
import pickle
from pathlib import Path

from report.files import write_atomically
from tests.support.stand_ins import REAL
from zoo_checker.processes import child

PRODUCTS = ("model.vmfb", "statistics.json")
USUAL = [str(REAL.compiler), "model.mlir", "-o", "model.vmfb"]
WRITES_MORE = ("dump-executable", "dump-compilation", "reproducer", "parameter", "trace")


def run(argv, limits, *, cwd, **more):
    """In place of `child.run`. A failure, or a run under a tight limit, is never repeated from."""
    words = list(map(str, argv))
    is_usual = words[:4] == USUAL and not any(flag in " ".join(words[4:]) for flag in WRITES_MORE)
    if not is_usual or limits.memory or limits.seconds < 30:
        return child.run(argv, limits, cwd=cwd, **more)
    key = hashlib.sha256(repr(words).encode() + (cwd / "model.mlir").read_bytes()).hexdigest()
    kept = Path(os.environ["TEST_MODULES"], key)
    if kept.exists():
        ended, files = pickle.loads(kept.read_bytes())
        for name, content in files.items():
            (cwd / name).write_bytes(content)
        return ended
    ended = child.run(argv, limits, cwd=cwd, **more)
    files = {name: cwd / name for name in PRODUCTS if (cwd / name).exists()}
    if ended.ok and sum(file.stat().st_size for file in files.values()) < 10 << 20:
        write_atomically(kept, pickle.dumps((ended, {n: f.read_bytes() for n, f in files.items()})))
    return ended
