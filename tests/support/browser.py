"""Finds a Chromium that is no snap. Run as a program, it exits with 1 if there is none."""

import shutil
import sys
from pathlib import Path

# The first opens a page in half the time.
NAMES = (
    "chromium-headless-shell",
    "chromium",
    "google-chrome",
    "google-chrome-stable",
    "chromium-browser",
)


def is_snap(path):
    with Path(path).open("rb") as file:
        start = file.read(4096)
    return Path(path).resolve().name == "snap" or (start[:2] == b"#!" and b"/snap/bin/" in start)


def find_chromium():
    found = filter(None, map(shutil.which, NAMES))
    return next((path for path in found if not is_snap(path)), None)


if __name__ == "__main__":
    sys.exit(find_chromium() is None)
