#!/usr/bin/env python3
"""Zoo Runner's command. Installed, it is called zoo-runner."""

from zoo_cli.main import main

if __name__ == "__main__":
    main()
