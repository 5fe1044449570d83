"""`import-history`: another tool's past, as a series of its own."""

from pathlib import Path

import click

from zoo_cli import options


@click.command("import-history")
@click.argument("file", type=options.INPUT_FILE)
@click.option("--name", default="onnx-mlir", show_default=True, metavar="NAME", help="The series.")
@options.history_folder
@options.with_logging
def import_history(file: Path, name: str, historydir: Path) -> int:
    """Bring in the history JSON of onnx-mlir's zoo script.

    Runs that are there already are left alone. `report` then renders them.
    """
    from report.history import onnx_mlir
    from report.history.store import History
    from report.wording import counted
    from zoo_checker.config.series import check_name
    from zoo_cli.console import complain_about, show

    check_name(name)
    history = History(historydir)
    added, found = onnx_mlir.import_history(file, history, name)
    show([f"Imported {counted(added, 'run')} into {name}; {found - added} came in earlier."])
    return 2 if complain_about(history) else 0
