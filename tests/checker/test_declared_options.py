"""One declaration gives a setting its flag, its TOML key, its keyword and its repeat command."""

from pathlib import Path

import pytest

from zoo_app.options import CheckOptions
from zoo_app.parsing import read_options
from zoo_checker.config.declaring import Scope, options_of
from zoo_checker.config.files import parse_configuration
from zoo_checker.config.settings import Settings, flags_for, settings_from
from zoo_checker.config.value_types import Choice, Count, Pairs, Switch, Words
from zoo_checker.errors import SetupError
from zoo_cli.check import check
from zoo_cli.flags import options_from


def sample(value_type):
    """As Python and as TOML."""
    match value_type:
        case Switch():
            return True, "true"
        case Choice():
            return value_type.choices[-1], repr(value_type.choices[-1])
        case Count():
            return 0, "0"
        case Pairs():
            return {"a": 2, "b:1": 3}, '{ a = 2, "b:1" = 3 }'
        case Words():
            return ["--a", "--b=c d"], '["--a", "--b=c d"]'
    return "5000000", '"5000000"'


@pytest.mark.parametrize("option", options_of(Settings).values(), ids=lambda option: option.key)
def test_a_setting_means_the_same_however_it_is_given(option):
    value, toml = sample(option.type)
    layer = read_options(CheckOptions, {option.key: value}).settings
    assert settings_from([layer]) != Settings()

    repeated = check.make_context("zoo-runner", flags_for(layer)).params
    assert options_from(CheckOptions, repeated).settings == layer

    for scope, heading in ((Scope.FILE, ""), (Scope.CASE, "[cases.a]\n")):
        text = f"{heading}{option.key} = {toml}"
        if option.scope < scope:
            with pytest.raises(SetupError, match=option.key):
                parse_configuration(text, Path("x.toml"))
        else:
            config = parse_configuration(text, Path("x.toml"))
            assert config.settings({}, "s/a") == settings_from([{"name": "x"}, layer])
