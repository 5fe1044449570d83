"""From a model file to MLIR, and to a reference answer."""
