"""The far end of `WarmPool`. Runs in another Python, so it needs only the standard library.

A request is a JSON line, [folder, guest or "", argument, ...]. A reply is one byte: the status.
"""

import faulthandler
import gc
import importlib
import json
import os
import runpy
import socket
import sys
import traceback
from collections.abc import Callable


def exit_status(command: Callable[[], object]) -> int:
    try:
        command()
    except SystemExit as stop:
        return stop.code % 256 if isinstance(stop.code, int) else int(bool(stop.code))
    except Exception:  # noqa: BLE001 - as the interpreter would, were this the whole program
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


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
        runpy.run_path(entry_point)
        return as_main(entry_point)
    runpy.run_module(entry_point)
    return lambda: runpy.run_module(entry_point, run_name="__main__")


def serve(entry_point: str, channel: socket.socket) -> None:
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
        channel.sendall(bytes([exit_status(as_main(guest) if guest else command)]))


if __name__ == "__main__":
    serve(sys.argv[1], socket.socket(fileno=int(sys.argv[2])))
