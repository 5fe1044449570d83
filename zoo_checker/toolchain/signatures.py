"""One line for each root cause, the same for every case that shares it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from onnx import TensorProto

_MAX_LENGTH = 160
_MAX_LINE = 2000
_FEW_OPERATORS = 3
_MLIR_ERROR = re.compile(r"(?:^|: )error: (.+)")
_RUNTIME_STATUS = re.compile(r"(?:^|: )([A-Z][A-Z_]{5,}; .+)")
_PYTHON_ERROR = re.compile(r"^(?:\w+\.)*(\w*(?:Error|Exception)\b.*)")
_LAST_WORDS = re.compile(r"Assertion [`'].*|LLVM ERROR: .*|UNREACHABLE executed|what\(\): .*")
_UNLOWERED = re.compile(r'torch\.operator"? ?(?:"|\(.*?name = ")onnx\.([\w.]+)"')
_UNTYPED = re.compile(r"-> \(?!torch\.none")
_ILLEGAL = re.compile(r"failed to legalize (?:unresolved (?:\w+ )?materialization|operation '.+?')")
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
    (re.compile(r"\s+"), " "),
)


@dataclass(frozen=True)
class Ingredients:
    """What the model holds, for naming causes that IREE's messages leave vague."""

    operators: tuple[str, ...] = ()
    # Operators that onnx has no definition of, in the order of the graph.
    undefined_operators: tuple[str, ...] = ()
    # Kinds of input and output that are not tensors, such as "sequence of map".
    containers: tuple[str, ...] = ()


def first_error(output: str) -> str:
    """The line that says what went wrong; debug output may come before it."""
    lines = [line[:_MAX_LINE].strip() for line in output.splitlines() if line.strip()]
    # In a chain of Python exceptions, the last is the one that explains.
    for pattern, order in ((_MLIR_ERROR, 1), (_RUNTIME_STATUS, 1), (_PYTHON_ERROR, -1)):
        for line in lines[::order]:
            if found := pattern.search(line):
                return found[1][:400]
    return lines[0][:400] if lines else ""


def diagnostic_signature(output: str, model: Ingredients) -> str:
    error = first_error(output)
    rest = output[output.find(error) :]
    if "'torch.operator'" in error and (found := _UNLOWERED.search(rest)):
        operator = _with_domain(found[1], model.operators)
        undefined = model.undefined_operators
        # After an undefined operator nothing has a type, and IREE trips over a sound neighbour.
        if undefined and operator not in undefined and _UNTYPED.search(rest.partition("\n")[0]):
            operator = undefined[0]
        return f"cannot lower {operator if '::' in operator else 'onnx.' + operator}"
    if (found := _UNKNOWN_TYPE.search(error)) and int(found[1]) in TensorProto.DataType.values():
        return f"cannot import tensors of {TensorProto.DataType.Name(int(found[1]))}"
    if model.containers and _UNKNOWN_CONTAINER.search(error):
        return f"cannot import a {max(model.containers, key=len)}"
    found = _ILLEGAL.match(error)
    return found[0] if found else _general(error)


def crash_signature(tool: str, signal: str, output: str) -> str:
    """Stack frames are left out: without a symbolizer they are only addresses."""
    last_words = _LAST_WORDS.search(output)
    detail = f": {_general(last_words[0][:_MAX_LINE])}" if last_words else ""
    return f"{tool} crashed with {signal}{detail}"


def mismatch_signature(aspect: str, case: str, operators: Sequence[str]) -> str:
    """Among many operators the culprit is unknown, so such cases are not lumped together."""
    suspects = [operator for operator in operators if operator != "Constant"] or operators
    if 0 < len(suspects) <= _FEW_OPERATORS:
        return f"wrong {aspect} from {', '.join(suspects)}"
    return f"wrong {aspect} in {case.rpartition('/')[2]}"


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
    text = text.strip(" ;")
    return text if len(text) <= _MAX_LENGTH else f"{text[:_MAX_LENGTH].rsplit(' ', 1)[0]} ..."
