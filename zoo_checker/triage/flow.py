"""Edits a module's text after IREE's flow phase: to trace its dispatches, or to keep only one."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from textwrap import dedent

_DISPATCH = re.compile(
    r"(?P<indent> +)(?P<result>%[\w$.-]+)(?::\d+)? = (?P<call>flow\.dispatch "
    r'\{?@(?P<executable>"[^"]*"|[^:]+)::@"?(?P<name>[^"\[(,}]+)[^(]*'
    r"\((?P<operands>[^)]*)\).*? : \((?P<types>.*)\) -> (?P<results>.*))"
)
_VALUE = re.compile(r"%[\w$.-]+(?:#\d+)?")
_DIMENSIONS = re.compile(r"\{%[^{}]*\}$")
_RESOURCE = re.compile(r"dense_resource<([^>]+)>")


@dataclass(frozen=True)
class Site:
    """One place at which a dispatch is called. Types are by the values' names."""

    name: str
    executable: str
    call: str
    inputs: dict[str, str]
    # Sizes and other numbers that it takes.
    scalars: dict[str, str]
    outputs: dict[str, str]

    @staticmethod
    def of(found: re.Match[str]) -> "Site":
        operands = dict(zip(_split(found["operands"]), _split(found["types"]), strict=True))
        inputs = {name: kind for name, kind in operands.items() if kind.startswith("tensor<")}
        scalars = (name for name in _VALUE.findall(found["call"]) if name not in inputs)
        listed = found["results"]
        results = _split(listed[1:-1] if listed.startswith("(") else listed)
        names = [f"{found['result']}#{n}" for n in range(len(results))]
        return Site(
            name=found["name"],
            executable=found["executable"],
            call=found["call"],
            inputs=inputs,
            scalars={name: operands.get(name, "index") for name in scalars},
            outputs={
                name if results[1:] else found["result"]: _result_type(result, inputs)
                for name, result in zip(names, results, strict=True)
            },
        )


def with_traces(mlir: str) -> tuple[str, list[Site]]:
    """Makes each call print its values, under keys such as "7 inputs" for the eighth site."""
    lines: list[str] = []
    sites: list[Site] = []
    for line in mlir.splitlines():
        if not (found := _DISPATCH.fullmatch(line)):
            lines.append(line)
            continue
        number, site = len(sites), Site.of(found)
        sites.append(site)
        lines += _scalar_trace(number, site)
        lines += [*_trace(f"{number} inputs", site.inputs), line]
        lines += _trace(f"{number} outputs", site.outputs)
    return "\n".join(lines), sites


def alone(mlir: str, site: Site, scalars: Mapping[str, int | float]) -> str:
    """Returns a module whose function takes the site's tensors, and makes its one call."""
    opening = f"  flow.executable private @{site.executable} {{"
    start = mlir.index(opening)
    executable = dedent(mlir[start : mlir.index("\n  }\n", start) + len("\n  }")])
    names = {old: f"%v{n}" for n, old in enumerate((*site.inputs, *site.scalars))}
    arguments = ", ".join(f"{names[name]}: {_bare(kind)}" for name, kind in site.inputs.items())
    kinds = ", ".join(map(_bare, site.outputs.values()))
    body = []
    for old, kind in site.scalars.items():
        value = f"{scalars[old]:.9e}" if kind.startswith(("f", "bf")) else scalars[old]
        constant = f"{names[old]}_value"
        body.append(f"{constant} = arith.constant {value} : {kind}")
        body.append(f"{names[old]} = util.optimization_barrier {constant} : {kind}")
    results = ", ".join(f"%result{n}" for n in range(len(site.outputs)))
    body.append(f"{results} = {_VALUE.sub(lambda value: names[value[0]], site.call)}")
    body.append(f"return {results} : {kinds}")
    function = [f"func.func @main({arguments}) -> ({kinds}) {{", *(f"  {x}" for x in body), "}"]
    kept = "\n".join([executable, *function])
    return "\n".join([*_aliases(mlir, kept), kept, *_resources(mlir, kept), ""])


def _trace(key: str, values: Mapping[str, str]) -> list[str]:
    listed = ", ".join(f"{name} : {kind}" for name, kind in values.items())
    return [f'flow.tensor.trace "{key}" = [{listed}]'] if values else []


def _scalar_trace(number: int, site: Site) -> Iterator[str]:
    tensors = {}
    for position, (name, kind) in enumerate(site.scalars.items()):
        own = f"%traced_{number}_{position}"
        if kind == "index":
            yield f"{own}_wide = arith.index_cast {name} : index to i64"
            name, kind = f"{own}_wide", "i64"
        yield f"{own} = flow.tensor.splat {name} : tensor<{kind}>"
        tensors[own] = f"tensor<{kind}>"
    yield from _trace(f"{number} scalars", tensors)


def _result_type(result: str, inputs: Mapping[str, str]) -> str:
    """A result that takes an operand's place is written as `%a`, or as `%a as TYPE`."""
    if " as " in result or not result.startswith("%"):
        return result.rpartition(" as ")[2]
    operand = _bare(result)
    return _bare(inputs[operand]) + result[len(operand) :]


def _bare(kind: str) -> str:
    return _DIMENSIONS.sub("", kind)


def _split(listed: str) -> list[str]:
    """Splits at the commas that are outside any brackets."""
    parts, depth = [""], 0
    for token in re.findall("->|.", listed):
        depth += (token in "<[{(") - (token in ">]})")
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part.strip()]


def _aliases(mlir: str, text: str) -> list[str]:
    """Returns the definitions that `text` needs. One may use those before it."""
    needed: list[str] = []
    for found in reversed(list(re.finditer(r"^([#!]\w+) = .*", mlir, re.MULTILINE))):
        if re.search(rf"{found[1]}\b", "\n".join([text, *needed])):
            needed.insert(0, found[0])
    return needed


def _resources(mlir: str, text: str) -> list[str]:
    names = dict.fromkeys(_RESOURCE.findall(text))
    found = (re.search(rf'^ +{re.escape(name)}: "0x\w*"', mlir, re.MULTILINE) for name in names)
    entries = ",\n".join(entry[0] for entry in found if entry)
    return ["{-# dialect_resources: { builtin: {", entries, "} } #-}"] if entries else []
