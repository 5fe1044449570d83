"""The far end of `WarmPool`. Runs in another Python, so it needs only the standard library.

A request is a JSON line, [folder, guest or "", argument, ...]. A reply is one byte: the status.
A server that forks sends the new process's number first.
"""

import faulthandler
import gc
import importlib
import json
import os
import runpy
import signal
import socket
import sys
import traceback
from collections.abc import Callable

FORK = "--fork"
PID_BYTES = 4


def exit_status(command: Callable[[], object]) -> int:
    try:
        command()
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return (stop.code or 0) % 256
        sys.stderr.write(f"{stop.code}\n")
        return 1
    except Exception:  # noqa: BLE001 - as the interpreter would, were this the whole program
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


def forked_status(command: Callable[[], object], channel: socket.socket) -> int:
    """Runs the command in a copy of this process. If a signal ends the copy, it ends us too."""
    if not (pid := os.fork()):
        status = 1
        try:
            channel.close()
            status = exit_status(command)
        finally:
            os._exit(status)
    channel.sendall(pid.to_bytes(PID_BYTES, "big"))
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if status < 0:
        faulthandler.disable()
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    return status


def as_main(script: str) -> Callable[[], object]:
    return lambda: runpy.run_path(script, run_name="__main__")


def loaded(entry_point: str) -> Callable[[], object]:
    """Imports what the program needs, and returns a function that runs it."""
    if os.sep not in entry_point and ":" in entry_point:
        module, _, function = entry_point.partition(":")
        command: Callable[[], object] = getattr(importlib.import_module(module), function)
        return command
    # Under another name than __main__, a program only does its imports.
    if os.sep in entry_point or entry_point.endswith(".py"):
        # With this function, a script need not be compiled again for each request.
        return runpy.run_path(entry_point).get("on_request") or as_main(entry_point)
    runpy.run_module(entry_point)
    return lambda: runpy.run_module(entry_point, run_name="__main__")


def serve(entry_point: str, channel: socket.socket, forks: bool = False) -> None:
    # Loading makes many objects and no garbage.
    gc.disable()
    command = loaded(entry_point)
    gc.freeze()
    gc.enable()
    # After the import, which may install crash handlers of its own.
    faulthandler.enable()
    channel.sendall(bytes([0]))
    for line in channel.makefile("rb"):
        folder, guest, *sys.argv[1:] = json.loads(line)
        os.chdir(folder)
        work = as_main(guest) if guest else command
        channel.sendall(bytes([forked_status(work, channel) if forks else exit_status(work)]))


if __name__ == "__main__":
    serve(sys.argv[1], socket.socket(fileno=int(sys.argv[2])), FORK in sys.argv[3:])
