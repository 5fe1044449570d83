#!/usr/bin/env python3
"""Zoo Runner's command, installed as zoo-runner. Files of cases import `case` from here."""

from zoo_checker.frontends.python.marking import case
from zoo_cli.main import main

__all__ = ["case", "main"]

if __name__ == "__main__":
    main()
