"""A released import path. The code is in zoo_app/recording.py."""

from zoo_app.outputs import Outputs
from zoo_app.recording import Recorder
from zoo_app.recording import logger as logger
from zoo_cli.interrupts import Interrupted
from zoo_cli.terminal import Terminal, show_report


class Reporter(Recorder):
    def __init__(self, outputs: Outputs) -> None:
        super().__init__(outputs, Terminal())

    def conclude(self, interruption: Interrupted | None = None) -> int:
        return show_report(self.finish(interruption))
