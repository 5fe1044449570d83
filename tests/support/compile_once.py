"""Tests compile the same few models again and again. The real compiler does each once a session.

As a program, `compile_once.py COMPILER ARGUMENT...`, it is the compiler behind a stand-in. So that
it starts quickly, it needs only the standard library.
"""

import hashlib
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

DUMP = re.compile(r"--[\w-]*dump-[\w-]*-(?:file|to)=(.*)")
USES_OTHER_FILES = re.compile("reproducer|parameter")
MOST_BYTES = 10 << 20


def is_repeatable(words):
    """Whether the command reads only its source, and writes only where its flags say."""
    has_usual_form = words[2:3] == ["-o"] and (words[1] == "-" or words[1].endswith(".mlir"))
    return has_usual_form and not any(map(USES_OTHER_FILES.search, words[4:]))


def once(caller, words, source, folder, compile_it):
    """Returns the ending of this command on this source. A failure is never kept.

    `compile_it` returns whether it succeeded, and an ending of the `caller`'s own kind.
    """
    key = hashlib.sha256(repr((caller, words)).encode() + source).hexdigest()
    kept = Path(os.environ["TEST_MODULES"], key)
    if kept.exists():
        ended, contents = pickle.loads(kept.read_bytes())
        for name, content in contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return ended
    succeeded, ended = compile_it()
    names = [words[3], *(found[1] for found in map(DUMP.fullmatch, words) if found)]
    names += [f"{name}/{file.name}" for name in names for file in (folder / name).glob("*")]
    files = {name: folder / name for name in names if (folder / name).is_file()}
    if succeeded and sum(file.stat().st_size for file in files.values()) < MOST_BYTES:
        contents = {name: file.read_bytes() for name, file in files.items()}
        partial = kept.with_suffix(f".{os.urandom(8).hex()}")
        partial.write_bytes(pickle.dumps((ended, contents)))
        partial.replace(kept)
    return ended


def main(words):
    if "TEST_MODULES" not in os.environ or not is_repeatable(words):
        os.execv(words[0], words)
    source = sys.stdin.buffer.read() if words[1] == "-" else Path(words[1]).read_bytes()

    def compile_it():
        status = subprocess.run(words, input=source if words[1] == "-" else None).returncode
        return status == 0, status

    status = once("stand-in", words, source, Path(), compile_it)
    # As a shell reports a signal.
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
