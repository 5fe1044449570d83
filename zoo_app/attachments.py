"""What a reproducer holds besides its model: smaller forms, errors by layer, other failures."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from report.exports.issue import Form
from report.exports.layers import TABLE_FILE, layer_files
from report.views.layers import layers_sentence
from zoo_checker.results import Stage, Status
from zoo_checker.triage.clues import Clues
from zoo_checker.triage.lab import Examined
from zoo_checker.triage.reproducer import Reproducer, with_own_files
from zoo_checker.triage.script import SCRIPT
from zoo_checker.triage.small_forms import SmallForm, before_the_pass

_MOST_ORIGINS = 6


@dataclass
class Attachments:
    clues: Clues
    forms: list[SmallForm] = field(default_factory=list)
    # Reproducers of their own, by the names of their subfolders.
    folders: dict[str, Path] = field(default_factory=dict)
    tries_script: bool = True

    @property
    def culprits(self) -> list[str]:
        """The operator of the place that the clues point to; in a dispatch, the last."""
        return [origin.operator for origin in self.clues.origins[-1:]]

    def remarks(self) -> Iterator[str]:
        clues = self.clues
        if clues.dispatch:
            origins = [*map(str, clues.dispatch.origins)]
            origins[:-_MOST_ORIGINS] = ["..."] if origins[_MOST_ORIGINS:] else []
            yield f"The dispatch {clues.dispatch.name} fails alike by itself."
            yield from [f"It came from {'; '.join(origins)}."] if origins else []
        if clues.layers:
            yield f"{layers_sentence(clues.layers.layers)} See {TABLE_FILE}."
        if clues.why_no_layers:
            yield f"There is no table of errors by layer: {clues.why_no_layers}"

    def place(self, examined: Examined, reproducer: Reproducer) -> list[Form]:
        """Puts them into the reproducer's folder. Returns all forms, the smallest first."""
        folder, clues = reproducer.folder, self.clues
        for name, source in self.folders.items():
            shutil.copytree(source, folder / name)
        for name, text in layer_files(clues.layers.layers).items() if clues.layers else ():
            (folder / name).write_text(text, encoding="utf-8")
        small = [*self.forms, *(clues.dispatch.forms if clues.dispatch else ())]
        small = small or list(filter(None, [before_the_pass(examined.bench, examined.result)]))
        forms = [_placed(form, folder) for form in small]
        model = folder / examined.prepared.model.mlir_file
        if examined.result.status is Status.FAILED and model.exists():
            is_run = examined.result.stage is not Stage.COMPILE
            own = Form.of(model, "the model", ["sh", SCRIPT] if is_run else reproducer.commands[-1])
            forms += [own] if own.text else []
        return sorted(forms, key=lambda form: form.size)


def _placed(form: SmallForm, folder: Path) -> Form:
    shutil.copyfile(form.file, folder / form.file.name)
    return Form.of(form.file, form.what, with_own_files(form.command, folder), form.log)
