"""A quick part of benchmarks/planted_faults.py."""

import pytest

from benchmarks.faulty_compiler import write_toolchain
from benchmarks.planted_faults import decoders, write_trials
from report.history.comparison import find_run
from report.history.store import History


@pytest.mark.parametrize("kinds", ["f32 f16", pytest.param("int8 f16", marks=pytest.mark.long)])
def test_every_fault_in_a_small_decoder_is_caught_and_no_sound_run_fails(cli, dice_seed, kinds):
    models = {n: path for n, path in decoders(cli.folder).items() if n.split("-")[1] in kinds}
    trials = write_trials(models, cli.folder / "trials", faults=1, sound=1, seed=dice_seed)
    cli("-s", "trials", "--iree", write_toolchain(cli.folder / "iree"))
    results = {result.case: result for result in find_run(History(cli.history), None, None).results}
    judged = {trial.name: trial.judged(results[f"trials/{trial.name}"]) for trial in trials}
    assert {name: word for name, word in judged.items() if word.isupper()} == {}
    assert list(judged.values()).count("caught") == len(kinds.split())
    assert "passed by sensitivity" in judged.values()
