"""The manual's examples, so that the tests run what readers see."""

import re

from tests.support.cli import ROOT


def examples(page, language):
    text = (ROOT / "docs" / f"{page}.md").read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
