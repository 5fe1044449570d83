"""One line for each root cause, the same for every case that shares it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from onnx import TensorProto

from zoo_checker.processes.child import shortened

_MAX_LENGTH = 160
_MAX_LINE = 2000
_FEW_OPERATORS = 6
# Operators that seldom are the culprit, and differ between cases that share one.
_PLUMBING = ("Cast", "CastLike", "Constant", "Identity", "Shape", "Size")
# MLIR's Python bindings put the location after the word, and its tools before.
_MLIR_ERROR = re.compile(r'(?:^|: )error: (?:(?:callsite\(.*?\)|"[^"]*"(?::\d+)+|unknown): )?(.+)')
_RUNTIME_STATUS = re.compile(r"(?:^|: )([A-Z][A-Z_]{5,}; .+)")
_PYTHON_ERROR = re.compile(r"^(?:\w+\.)*(\w*(?:Error|Exception)\b.*)")
_LAST_WORDS = re.compile(r"Assertion [`'].*|LLVM ERROR: .*|UNREACHABLE executed|what\(\): .*")
_UNLOWERED = re.compile(r'torch\.operator"? ?(?:"|\(.*?name = ")onnx\.([\w.]+)"')
_UNKNOWN_TO_TORCH = re.compile(r'torch\.operator"? ?(?:"|\(.*?name = ")(torch\.[\w.]+)"')
_UNTYPED = re.compile(r"-> \(?!torch\.none")
_ILLEGAL = re.compile(
    r"failed to legalize (?:unresolved (?:\w+ )?materialization|operation '(.+?)')"
)
_CURRENT_OPERATION = re.compile(r"note: see current operation: (.*)")
# For these the element type is what is rejected. Narrower types first.
_CASTS = ("Cast", "CastLike", "QuantizeLinear", "DequantizeLinear")
_RARE_TYPES = {
    "4-bit floats": r"f4E\w+",
    "4-bit integers": r"[su]?i4",
    "f8": r"f8E\w+",
    "wide unsigned integers": r"ui(?:16|32|64)",
    "f64": r"f64",
}
_UNKNOWN_TYPE = re.compile(r"Unknown ONNX tensor element type: (\d+)")
_UNKNOWN_CONTAINER = re.compile(
    r"Unsupport(?:ed)? (?:list element|optional element|ONNX TypeProto)"
)
_VARYING = (
    (re.compile(r"(?<![\w>])\.{0,2}(?:/[\w.+$-]+)+(?::\d+)*"), "<path>"),
    (re.compile(r"[\w./-]+\.\w+(?::\d+)+"), "<path>"),
    (re.compile(r"\b0x[0-9a-fA-F]{6,}\b"), "<address>"),
    (re.compile(r"%[\w.#-]+"), "%_"),
    (re.compile(r"@[\w$.-]+"), "@_"),
    (re.compile(r"(!torch\.\w+|tensor|memref|vector)<(?:[^<>]|<[^<>]*>)*>"), r"\1"),
    (re.compile(r"(?<![\w.-])-?\d+(?:\.\d+)?(?:x\w+)?\b"), "N"),
    (re.compile(r"N(?:, ?N)+"), "N"),
    (re.compile(r"\b[su]i(\d+)\b"), r"i\1"),
    (re.compile(r"\s+"), " "),
)


@dataclass(frozen=True)
class ModelContents:
    """What the model holds, for naming causes that IREE's messages leave vague."""

    operators: tuple[str, ...] = ()
    # Operators that onnx has no definition of, in the order of the graph.
    undefined_operators: tuple[str, ...] = ()
    # Kinds of input and output that are not tensors, such as "sequence of map".
    containers: tuple[str, ...] = ()
    local_functions: tuple[str, ...] = ()


def first_error(output: str) -> str:
    """The line that says what went wrong; debug output may come before it."""
    lines = [line[:_MAX_LINE].strip() for line in output.splitlines() if line.strip()]
    # In a chain of Python exceptions, the last is the one that explains.
    for pattern, order in ((_MLIR_ERROR, 1), (_RUNTIME_STATUS, 1), (_PYTHON_ERROR, -1)):
        for line in lines[::order]:
            if found := pattern.search(line):
                return found[1][:400]
    return lines[0][:400] if lines else ""


def whole_exception(output: str) -> str:
    """Returns a program's last Python exception with all its lines, else its first error."""
    lines = output.splitlines()
    starts = [n for n, line in enumerate(lines) if _PYTHON_ERROR.match(line[:_MAX_LINE])]
    if not starts:
        return first_error(output)
    return shortened(re.sub(r"^(?:\w+\.)+", "", "\n".join(lines[starts[-1] :])), 600)


def rejected_operator(output: str, model: ModelContents) -> str | None:
    error = first_error(output)
    rest = output[output.find(error) :]
    found = _UNLOWERED.search(rest) if "'torch.operator'" in error else None
    if not found:
        return None
    operator = _with_domain(found[1], (*model.operators, *model.local_functions))
    # In or after an operator that onnx cannot type, IREE trips over a sound neighbour.
    line, undefined = _line_at(rest, found.start()), model.undefined_operators
    if undefined and operator not in undefined and "!torch.none" in line:
        return undefined[0]
    foreign = [name for name in model.operators if "::" in name]
    if foreign and operator not in foreign and _UNTYPED.search(line):
        return foreign[0]
    return operator


def diagnostic_signature(output: str, model: ModelContents) -> str:
    error = first_error(output)
    rest = output[output.find(error) :]
    if operator := rejected_operator(output, model):
        name = operator if "::" in operator else f"onnx.{operator}"
        found = _UNLOWERED.search(rest)
        types = _rare_types(_line_at(rest, found.start())) if found and operator in _CASTS else ""
        return f"cannot lower {name}{types}"
    if "'torch.operator'" in error and (found := _UNKNOWN_TO_TORCH.search(rest)):
        return f"cannot lower {found[1]}"
    if (found := _UNKNOWN_TYPE.search(error)) and int(found[1]) in TensorProto.DataType.values():
        # With or without a sign, it is the width that is missing.
        return (
            f"cannot import tensors of {TensorProto.DataType.Name(int(found[1])).removeprefix('U')}"
        )
    if model.containers and _UNKNOWN_CONTAINER.search(error):
        return f"cannot import a {max(model.containers, key=len)}"
    if found := _ILLEGAL.match(error):
        if not found[1]:
            return "failed to legalize unresolved materialization"
        # Arithmetic is illegal for its types, and each type has a cause of its own.
        current = (
            _CURRENT_OPERATION.search(rest) if found[1].startswith(("arith.", "math.")) else None
        )
        return illegal_signature(found[1]) + _rare_types(current[1] if current else "")
    return _general(error)


def illegal_signature(operation: str) -> str:
    return f"failed to legalize operation '{operation}'"


def crash_signature(tool: str, signal: str, output: str) -> str:
    """Stack frames are left out: without a symbolizer they are only addresses."""
    last_words = _LAST_WORDS.search(output)
    detail = f": {_general(last_words[0][:_MAX_LINE])}" if last_words else ""
    return f"{tool} crashed with {signal}{detail}"


def mismatch_signature(aspect: str, case: str, operators: Sequence[str]) -> str:
    """Among many operators the culprit is unknown, so such cases are not lumped together."""
    computing = [operator for operator in operators if operator not in _PLUMBING]
    suspects = computing or [name for name in operators if name != "Constant"] or operators
    if 0 < len(suspects) <= _FEW_OPERATORS:
        return f"wrong {aspect} from {', '.join(suspects)}"
    among = f", among {', '.join(suspects)}" if suspects else ""
    return _shortened(f"wrong {aspect} in {case.rpartition('/')[2]}{among}")


def _line_at(text: str, position: int) -> str:
    return text[position:].partition("\n")[0]


def _rare_types(operation: str) -> str:
    types = operation.rpartition(" : (")[2]
    rare = (name for name, form in _RARE_TYPES.items() if re.search(rf"(?:\b|x){form}\b", types))
    return next((f" with {name}" for name in rare), "")


def _with_domain(name: str, operators: Sequence[str]) -> str:
    """IREE prints every operator as `onnx.Name`, whatever its domain."""
    if name not in operators:
        for operator in operators:
            if operator.endswith(f"::{name}"):
                return operator
    return name


def _general(text: str) -> str:
    for pattern, replacement in _VARYING:
        text = pattern.sub(replacement, text)
    return _shortened(text.strip(" ;"))


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_LENGTH else f"{text[:_MAX_LENGTH].rsplit(' ', 1)[0]} ..."


# A released name.
Ingredients = ModelContents
