"""What the stages of a case return, for the later stages and for triage."""

from dataclasses import dataclass, field

from zoo_checker.execution.case_data import CaseData
from zoo_checker.execution.upgrading import FirstRules
from zoo_checker.execution.verifying import Verification
from zoo_checker.frontends.model import Imported, Model
from zoo_checker.results import Target
from zoo_checker.verification.tolerance import Bounds


@dataclass(frozen=True)
class Prepared:
    """The result of the fetch stage: the model, its data, and how its outputs are judged."""

    data: CaseData
    # One for each output.
    bounds: list[Bounds]
    verification: Verification
    first_rules: FirstRules

    @property
    def model(self) -> Model:
        return self.data.model


@dataclass
class Stages:
    """The results of the stages so far. A stage that fails keeps those before it."""

    # The task's target, less the flags that this model turns out not to need.
    target: Target
    prepared: Prepared | None = None
    # Also those of an import that failed.
    import_commands: list[list[str]] = field(default_factory=list)
    imported: Imported = field(default_factory=Imported)
    # Of the first call, once the case has passed.
    run_command: list[str] = field(default_factory=list)
