"""`within_memory.py BYTES COMMAND...` stops the command when it and its children hold more."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time


def resident(root: int) -> dict[int, int]:
    """Bytes by process."""
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,rss="], text=True)
    rows = [tuple(map(int, line.split())) for line in table.splitlines()]
    tree = [root]
    for member in tree:
        tree += [pid for pid, parent, _ in rows if parent == member]
    return {pid: 1024 * kibibytes for pid, _, kibibytes in rows if pid in tree}


def main(limit: str, *command: str) -> int:
    process = subprocess.Popen(command)
    while process.poll() is None:
        tree = resident(process.pid)
        if sum(tree.values()) > int(limit):
            print(f"{command[0]} was stopped above {int(limit) >> 20} MiB", file=sys.stderr)
            for pid in tree:
                os.kill(pid, signal.SIGKILL)
            return 1
        time.sleep(0.1)
    return process.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
