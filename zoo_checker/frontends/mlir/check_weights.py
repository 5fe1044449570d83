"""`check_weights.py FILE` exits with status 3 if the data of a constant is missing or too short.

MLIR keeps large constants at the end of the file, where an excerpt or a broken copy loses them.
"""

import math
import re
import sys
from pathlib import Path

from iree.compiler import ir

CUT_OFF = 3
USE = re.compile(r"dense_resource<([^>]+)> : tensor<((?:\d+x)*)[a-z]+(\d+)")
DATA = re.compile(r'^ +(\S.*?): "0x(\w*)"', re.MULTILINE)
# The data begins with its alignment.
HEADER_BYTES = 4


def main(path: str) -> int:
    with ir.Context():
        text = str(ir.Module.parse(Path(path).read_bytes()))
    held = {found[1]: (found.end(2) - found.start(2)) // 2 for found in DATA.finditer(text)}
    for name, sizes, bits in USE.findall(text):
        needed = math.prod(map(int, sizes.split("x")[:-1])) * int(bits) // 8
        if name not in held or held[name] - HEADER_BYTES < needed:
            print(f"the data of dense_resource<{name}> is {'short' if name in held else 'missing'}")
            return CUT_OFF
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
