"""What the user asked of every case in a run."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Tolerance:
    """None leaves the choice to the case, and then to the element type."""

    rtol: float | None = None
    atol: float | None = None
    integer: int = 0


@dataclass(frozen=True, kw_only=True)
class Settings:
    name: str | None = None
    compile_args: tuple[str, ...] = ()
    run_args: tuple[str, ...] = ()
    device: str | None = None
    compile_only: bool = False
    static: bool = False
    dimensions: dict[str, int] = field(default_factory=dict)
    tolerance: Tolerance = Tolerance()
    timeout: float | None = None
    memory_limit: int | None = None

    @property
    def has_flags(self) -> bool:
        return bool(self.compile_args or self.run_args or self.device)
