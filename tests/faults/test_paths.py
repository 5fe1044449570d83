"""Folders with spaces and other alphabets, and files as Windows saves them."""

import json
import shlex
import subprocess

import pytest

from tests.support.cli import Cli, verdict
from tests.support.models import X, passing_files, tar_bytes, unary, write_case, write_passing_case
from tests.support.site_files import broken_links
from tests.support.stand_ins import stand_in_toolchain

WORDS = ["my models", "données", "模型", "a  b", "Ünï (1)", "it's", "50% & more", "$HOME"]
CONFIGURATION = """
sources = ["m={models}"]

[cases."{sound}"]
timeout = 300

[expected_failures]
"{wrong}" = {{ stage = "verify", cause = "mismatch", reason = "déjà vu" }}
"""


def as_saved(path, text):
    path.write_bytes(text.replace("\n", "\r\n\r\n").encode("utf-8-sig"))
    return path


@pytest.mark.parametrize("env", [{}, {"LC_ALL": "C"}], ids=["UTF-8", "C locale"])
def test_a_whole_night_in_such_folders(tmp_path, dice, env):
    top, models, sound, wrong, skipped, packed, iree, out = dice.sample(WORDS, len(WORDS))
    cli = Cli(tmp_path / f"{top} é")
    write_passing_case(cli.folder / models / sound)
    write_passing_case(cli.folder / models / skipped)
    write_case(cli.folder / models / wrong, unary(), ([X], [X]))
    (cli.folder / models / f"{packed}.tar.gz").write_bytes(tar_bytes(passing_files(f"{top}/")))
    text = CONFIGURATION.format(models=models, sound=sound, wrong=wrong)
    names = "\n".join([sound, wrong, skipped, packed])
    arguments = [
        *("--config", as_saved(cli.folder / "night.toml", text)),
        *("--tests-file", as_saved(cli.folder / "all é.txt", names)),
        *("--skip-file", as_saved(cli.folder / "skip é.txt", f"# not tonight\n{skipped}\n")),
        *("--iree", stand_in_toolchain(cli.folder / iree), "--benchmark"),
    ]
    finished = cli(*arguments, "--json", f"{out}.json", "--failed-list", f"{out}.txt", env=env)
    assert (finished.status, {case: verdict(r) for case, r in finished.results.items()}) == (
        0,
        {
            sound: "passed:verify",
            packed: "passed:verify",
            wrong: "failed:verify:mismatch",
            skipped: "skipped:listed",
        },
    )
    assert finished.results[sound]["timeout"] == 300
    assert finished.results[sound]["latency_seconds"] > 0
    assert finished.results[wrong]["expected"]["reason"] == "déjà vu"
    assert json.loads((cli.folder / f"{out}.json").read_text())["id"] == finished.run["id"]
    assert not broken_links(cli.site)

    again = cli("-s", f"m={models}", "--tests-file", f"{out}.txt", "--no-record", env=env)
    assert again.summary == "Total:1 Skipped:0 Passed:0 Failed:1"
    stock = again.out.partition("tools alone:\n")[2].partition("\n\n")[0]
    assert "iree-run-module" in stock
    assert subprocess.run(["sh", "-ec", stock], capture_output=True, check=False).returncode == 0
    (repeat,) = (line for line in again.out.splitlines() if "repeat: " in line)
    assert cli(*shlex.split(repeat)[2:], env=env).summary == again.summary


def test_text_that_the_locale_cannot_print_is_escaped(cli):
    write_passing_case(cli.folder / "m" / "sound")
    write_passing_case(cli.folder / "m" / "refused", "refused")
    tools = stand_in_toolchain(
        cli.folder / "iree", compile_faults={"refused": "echo 'error: no tête'; false"}
    )
    config = as_saved(cli.folder / "night.toml", 'cases.sound.skip = "déjà vu"')
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    check = ["-s", "m", "--config", config, "--iree", tools]
    assert r"d\xe9j\xe0 vu" in cli(*check, "-p", env=ascii_only).out
    finished = cli(*check, "--markdown", "night.md", "--junit", "night.xml", env=ascii_only)
    assert finished.status == 0
    assert r"t\xeate" in finished.out
    assert "tête" in finished.results["refused"]["message"]
    assert not broken_links(cli.site)
