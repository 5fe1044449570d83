"""Links to a compiler's repository and commits."""

import re

from zoo_checker.results import IREE, Toolchain

_REPOSITORIES = {
    IREE: "https://github.com/iree-org/iree",
    "onnx-mlir": "https://github.com/onnx/onnx-mlir",
}
_COMMIT = re.compile(r"[0-9a-f]{7,40}")


def repository_url(toolchain: Toolchain) -> str | None:
    return _REPOSITORIES.get(toolchain.project)


def commit_url(toolchain: Toolchain) -> str | None:
    return (
        f"{repository_url(toolchain)}/commit/{toolchain.commit}" if _has_commit(toolchain) else None
    )


def commit_range_url(before: Toolchain, after: Toolchain) -> str | None:
    if _has_commit(before) and _has_commit(after) and before.commit != after.commit:
        return f"{repository_url(after)}/compare/{before.commit}...{after.commit}"
    return None


def _has_commit(toolchain: Toolchain) -> bool:
    return bool(repository_url(toolchain) and _COMMIT.fullmatch(toolchain.commit or ""))
