"""The first help that people see: examples, then the commands, then the flags by topic."""

from collections.abc import Mapping, Sequence

import click

from zoo_app.options import ControlOptions, FileOptions, OutputOptions, WorkOptions
from zoo_checker.config.declaring import options_of
from zoo_checker.config.options import RunOptions, SelectionOptions, SourceOptions, ToolchainOptions
from zoo_checker.config.settings import Settings, Tolerance

_EXAMPLES = {
    "-m mnist-8": "One model of the ONNX Model Zoo.",
    '-m mnist-8 -c "--iree-hal-target-backends=rocm"': "The same for another target.",
    "-s ops --iree ~/iree-build": "Every operator case, with your build.",
    "-s path/to/model.onnx": "Your own model.",
    "compare -s light --new ~/iree-build": "Is your build slower than the installed one?",
    "status": "What the newest build broke or fixed.",
    "show mnist-8": "Why a case fails, and since when.",
}
# A flag goes under the last of these that declares it.
_TOPICS: Mapping[str, Sequence[type]] = {
    "Sources of cases": (SourceOptions,),
    "Choosing cases": (SelectionOptions,),
    "IREE, and how it is run": (ToolchainOptions, RunOptions),
    "Compiling and running a case": (Settings,),
    "Tolerances": (Tolerance,),
    "Parts of a run": (ControlOptions,),
    "History, site and exit status": (OutputOptions, WorkOptions),
    "Output files": (FileOptions,),
}
_OTHER_FLAGS = "Other flags"


class ByTopic(click.Command):
    """A command whose help groups its flags."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        topic_of = {
            option.help: topic
            for topic, groups in _TOPICS.items()
            for option in options_of(*groups).values()
        }
        rows: dict[str, list[tuple[str, str]]] = {t: [] for t in (*_TOPICS, _OTHER_FLAGS)}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                rows[topic_of.get(parameter.help or "", _OTHER_FLAGS)].append(row)
        # What no topic has is the command's own, unless it is the one with examples.
        order = [*rows] if isinstance(self, FirstCommand) else [_OTHER_FLAGS, *_TOPICS]
        for topic in (topic for topic in order if rows[topic]):
            with formatter.section("Flags" if topic == _OTHER_FLAGS == order[0] else topic):
                formatter.write_dl(rows[topic])


class FirstCommand(ByTopic):
    """The command that runs when none is named, and so introduces the others."""

    others: Sequence[click.Command] = ()

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_help_text(ctx, formatter)
        program = (ctx.info_name or "").removesuffix(f" {self.name}")
        with formatter.section("Examples"):
            for words, meaning in _EXAMPLES.items():
                formatter.write(f"  # {meaning}\n  {program} {words}\n")
        with formatter.section("Other commands, each with its own --help"):
            formatter.write_dl([(str(c.name), c.get_short_help_str(62)) for c in self.others])
