"""The MLIR frontend."""
