"""Finds IREE's executables: the installed packages', or those in a folder."""

import os
import shlex
import sys
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from zoo_checker.errors import SetupError
from zoo_checker.processes.warm import Program
from zoo_checker.toolchain.shell import bindings_on_the_path, python_path_without

IMPORT = "iree-import-onnx"
COMPILE = "iree-compile"
OPT = "iree-opt"
RUN = "iree-run-module"
BENCHMARK = "iree-benchmark-module"
# IREE documents these two ways to start its importer. What they call inside may change any night.
_IMPORT_SCRIPT = Path(sys.executable).with_name(IMPORT)
_IMPORT_MODULE = "iree.compiler.tools.import_onnx"
# A build's bindings on PYTHONPATH must not take the place of a release's importer.
INSTALLED_IMPORTER = Program(
    Path(sys.executable),
    str(Path(__file__).with_name("quick_import.py")),
    variables=python_path_without(bindings_on_the_path()),
)
ITS_OWN_PACKAGES = (("PYTHONPATH", ""),)
_LIBRARY = "libIREECompiler*"
LINKER_VARIABLE = "IREE_LLVM_EMBEDDED_LINKER_PATH"

# Each wheel's executable. The commands of the same name in bin/ are Python wrappers around
# them, which cost time and turn a signal into an exit status.
_IN_WHEELS = {
    COMPILE: ("iree-base-compiler", f"iree/compiler/_mlir_libs/{COMPILE}"),
    RUN: ("iree-base-runtime", f"iree/_runtime_libs/{RUN}"),
}


@dataclass(frozen=True)
class Tools:
    compiler: Path
    runtime: Path | None
    importer: tuple[str, ...]
    # The same for keeping it warm, if it is IREE's own.
    warm_importer: Program | None
    # The state of the tools' files when they were found.
    _files: dict[Path, object] = field(init=False, compare=False, repr=False, default_factory=dict)

    def __post_init__(self) -> None:
        tools = filter(None, (self.compiler, self.runtime, Path(self.importer[0])))
        self._files.update({p: _state(p) for p in (*tools, *compiler_libraries(self.compiler))})

    def replaced_file(self) -> Path | None:
        """Returns a file of these tools that has changed since they were found, as by a rebuild."""
        return next((path for path, state in self._files.items() if _state(path) != state), None)

    @property
    def package(self) -> Path | None:
        """The Python package `iree`, if the compiler is a wheel's."""
        folders = self.compiler.parents
        return folders[2] if self.compiler.match(_IN_WHEELS[COMPILE][1]) else None

    @property
    def has_opt(self) -> bool:
        return self.compiler.with_name(OPT).exists()

    def executable(self, name: str) -> tuple[str, ...]:
        """What to start for the tool called `name`."""
        if name == IMPORT:
            return self.importer
        if name == COMPILE:
            return (*self._linker_setting, str(self.compiler))
        if name == OPT:
            return (str(self.compiler.with_name(OPT)),)
        if self.runtime is None:
            raise SetupError(f"there is no {RUN} beside {self.compiler}; -C compiles without one")
        return (str(self.runtime.with_name(name)),)

    @cached_property
    def _linker_setting(self) -> tuple[str, ...]:
        """The compiler pastes its linker's path into a shell line, where a space would split it."""
        linker = self.compiler.resolve().with_name("iree-lld")
        if is_one_shell_word(linker) or not linker.exists() or LINKER_VARIABLE in os.environ:
            return ()
        return "env", f"{LINKER_VARIABLE}={shlex.quote(str(linker))}"


def compiler_libraries(compiler: Path) -> list[Path]:
    """Returns the shared libraries that hold nearly all of the compiler."""
    folder = compiler.resolve().parent
    found = (*folder.glob(_LIBRARY), *folder.parent.glob(f"lib/{_LIBRARY}"))
    return sorted(filter(Path.is_file, found))


def _state(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def is_one_shell_word(path: Path) -> bool:
    return shlex.quote(str(path)) == str(path)


def locate_tools(folder: Path | None) -> Tools:
    if folder is None:
        return Tools(_installed(COMPILE), _installed(RUN), *_installed_importer())
    if not folder.is_dir():
        raise SetupError(f"--iree {folder}: no such folder, and not a version such as 3.13.0")
    compiler = _in_folder(folder, COMPILE)
    if compiler is None:
        raise SetupError(f"--iree {folder}: no executable {COMPILE} there, in tools/ or in bin/")
    runtime = _in_folder(folder, RUN)
    importer = _in_folder(folder, IMPORT)
    return Tools(
        _unwrapped(compiler),
        _unwrapped(runtime) if runtime else None,
        *(((str(importer),), _as_program(importer)) if importer else _importer_for(folder)),
    )


def _installed(name: str) -> Path:
    package, relative = _IN_WHEELS[name]
    try:
        return Path(str(distribution(package).locate_file(relative)))
    except PackageNotFoundError as error:
        raise SetupError(f"{package} is not installed; install it or give --iree DIR") from error


def _installed_importer() -> tuple[tuple[str, ...], Program]:
    module = (sys.executable, "-m", _IMPORT_MODULE)
    return (str(_IMPORT_SCRIPT),) if _IMPORT_SCRIPT.exists() else module, INSTALLED_IMPORTER


def _importer_for(build: Path) -> tuple[tuple[str, ...], Program]:
    """That of the build's own bindings if they are on PYTHONPATH, or else the installed one."""
    bindings = bindings_on_the_path()
    others = [one for one in bindings if not one.resolve().is_relative_to(build.resolve())]
    if others == bindings:
        return _installed_importer()
    program = Program(Path(sys.executable), _IMPORT_MODULE, variables=python_path_without(others))
    return (sys.executable, "-m", _IMPORT_MODULE), program


def _in_folder(folder: Path, name: str) -> Path | None:
    candidates = (folder.absolute() / place / name for place in ("", "tools", "bin"))
    return next((path for path in candidates if path.is_file() and os.access(path, os.X_OK)), None)


def _is_pip_wrapper(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1024)
    return start.startswith(b"#!") and b"\nfrom iree." in start


def _unwrapped(tool: Path) -> Path:
    if not _is_pip_wrapper(tool):
        return tool
    prefix = tool.resolve().parent.parent
    return next(prefix.glob(f"lib/python*/*-packages/{_IN_WHEELS[tool.name][1]}"), tool)


def _as_program(importer: Path) -> Program | None:
    python = importer.resolve().with_name("python")
    is_irees = _is_pip_wrapper(importer) and python.exists()
    program = Program(python, str(importer.resolve()), variables=ITS_OWN_PACKAGES)
    return program if is_irees else None
