"""`check_parameters.py MLIR COMPLAINT SCOPE=FILE...` exits with status 3 if a file is to blame.

COMPLAINT is the runtime's. A parameter that it does not name may be one that nothing uses.
"""

import math
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from iree.compiler import ir
from iree.runtime import ParameterIndex

UNFIT = 3
USE = re.compile(r'parameter\.named<(?:"(\S*)"::)?"([^"\\]*)"> : tensor<((?:\d+x)*)[a-z]+(\d+)')


def problems(mlir: Path, complaint: str, files: list[str]) -> Iterator[str]:
    held: dict[tuple[str, str], int] = {}
    for scope, _, file in (word.partition("=") for word in files):
        index = ParameterIndex()
        try:
            index.load(file)
        except (IndexError, RuntimeError, ValueError) as error:
            yield f"{file} cannot be read: {str(error).partition('; ')[2] or error}"
        held |= {(scope, key): entry.length for key, entry in index.items()}
    with ir.Context():
        text = ir.Module.parse(mlir.read_bytes()).operation.get_asm(large_elements_limit=8)
    for scope, key, sizes, bits in USE.findall(str(text)):
        needed = math.prod(map(int, sizes.split("x")[:-1])) * int(bits) // 8
        is_named = f"'{key}'" in complaint or f"`{key}`" in complaint
        if is_named and held.get((scope, key), -1) < needed:
            yield f"{key!r} is {'too short' if (scope, key) in held else 'missing'}"


if __name__ == "__main__":
    if problem := next(problems(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]), None):
        print(problem)
        sys.exit(UNFIT)
