"""The flags that say what to check and how."""

from pathlib import Path
from typing import Any

import click

from zoo_checker.config import values
from zoo_checker.config.settings import DTYPES, MODES
from zoo_cli.options import FOLDER, INPUT_FILE, history_folder, logs, together


def version_or_folder(text: str) -> str:
    return str(Path(text).absolute()) if Path(text).is_dir() else text


sources = together(
    click.option(
        "-s",
        "--source",
        multiple=True,
        metavar="[PREFIX=]SOURCE",
        help="zoo (the default), zoo-all, ops, light, smoke, a file, a folder, a git URL or "
        "hf:OWNER/NAME.",
    ),
    click.option(
        "--config",
        multiple=True,
        metavar="FILE",
        help="A configuration file, or cpu, cpu-O3, rocm, cuda or vulkan. Several make a matrix.",
    ),
    click.option("--zoo", metavar="URL_OR_DIR", help="Another zoo repository, or a checkout."),
    click.option(
        "--mirror",
        type=values.web_address,
        multiple=True,
        metavar="URL",
        help="Download the zoo's files from here. Repeatable; tried in order.",
    ),
    click.option("-f", "--force-clean", is_flag=True, help="Clone repositories afresh."),
    click.option("-k", "--keep-models", is_flag=True, help="Keep downloaded files."),
)
selection = together(
    click.option(
        "-m",
        "--model",
        multiple=True,
        metavar="NAMES",
        help="Only these cases: a full id, its last part, or a glob. Repeatable.",
    ),
    click.option(
        "--tag", multiple=True, metavar="TAG", help="Only Python cases with one of these."
    ),
    click.option(
        "--tests-file", type=INPUT_FILE, multiple=True, help="Only the cases listed there."
    ),
    click.option(
        "--skip-file", type=INPUT_FILE, multiple=True, help="Skip the cases listed there."
    ),
    click.option(
        "--override-exclusions", is_flag=True, help="Check deprecated, int8 and qdq models too."
    ),
    click.option(
        "--rotate",
        type=click.IntRange(min=1),
        metavar="N",
        help="Check the 1/N of the cases that has waited longest, and all open regressions.",
    ),
)
settings = together(
    click.option(
        "-c",
        "--compile-args",
        type=values.words,
        multiple=True,
        metavar="ARGS",
        help="Passed to iree-compile. Without a target among them: the CPU.",
    ),
    click.option("-C", "--compile-only", is_flag=True, help="Stop after compile."),
    click.option("--device", metavar="NAME", help="The device for iree-run-module."),
    click.option(
        "--run-args",
        type=values.words,
        multiple=True,
        metavar="ARGS",
        help="Passed to iree-run-module.",
    ),
    click.option(
        "--dim",
        type=values.dimension,
        multiple=True,
        metavar="NAME=SIZE",
        help="The size of a dynamic dimension in generated inputs; INPUT:AXIS if it has no name. "
        "Repeatable.",
    ),
    click.option(
        "--input",
        type=values.given_input,
        multiple=True,
        metavar="NAME=VALUE",
        help="A number, a list or @FILE.npy for a generated input. Repeatable.",
    ),
    click.option("--static", is_flag=True, help="Fix dynamic dimensions before import."),
    click.option(
        "--rtol", type=values.tolerance, metavar="X", help="Relative tolerance; 0 is exact."
    ),
    click.option(
        "--atol", type=values.tolerance, metavar="X", help="Absolute tolerance; 0 is exact."
    ),
    click.option(
        "--int-tolerance",
        type=click.IntRange(0, 2**63),
        metavar="N",
        help="How far integers may be off.",
    ),
    click.option(
        "--timeout",
        type=values.duration,
        metavar="SECONDS",
        help="For each stage of each case. Default: 60 for op cases, 1800 for models.",
    ),
    click.option(
        "--memory-limit", type=values.size, metavar="SIZE", help="For each stage, such as 4G."
    ),
    click.option(
        "--mode", type=click.Choice(MODES), help="How PyTorch modules reach IREE. Default: onnx."
    ),
    click.option(
        "--dtype", type=click.Choice(DTYPES), help="Cast PyTorch modules and their inputs."
    ),
    click.option(
        "--torch-mlir",
        type=version_or_folder,
        metavar="DIR",
        help="Import ONNX with this torch-mlir.",
    ),
    click.option("--torch-to-linalg", is_flag=True, help="And lower to linalg with it too."),
    click.option(
        "--tosa-reference", is_flag=True, help="Run TFLite models in the TOSA reference model too."
    ),
    click.option("--name", metavar="NAME", help="The configuration's name in history."),
)
toolchain = together(
    click.option(
        "--iree",
        type=version_or_folder,
        metavar="VERSION_OR_DIR",
        help="A release of IREE such as 3.13.0, a build or virtual environment, or `recorded` for "
        "the newest build in history.",
    ),
    click.option(
        "--iree-source", type=FOLDER, metavar="DIR", help="IREE's checkout, for author and message."
    ),
)
jobs = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Cases at once. Default: the cores.",
)
work_folder = click.option(
    "-w", "--workdir", type=FOLDER, help="Work folder. Default: the user's cache folder."
)

retries = click.option(
    "--retries",
    type=click.IntRange(0, 100),
    metavar="N",
    help="How often a case runs again before it may raise an alarm. Default: 1.",
)
benchmark = click.option(
    "--benchmark", is_flag=True, help="Also measure each passing case's latency, on its own."
)
one_case = together(
    click.argument("case"), sources, settings, toolchain, work_folder, history_folder, logs
)
output_folder = click.option(
    "-o", "--output", type=FOLDER, metavar="DIR", help="Default: a folder in reproducers/."
)


def keeps_artifacts(given: dict[str, Any]) -> bool:
    return any(given.get(key) for key in ("keep_artifacts", "first", "until"))
