"""A frontend turns a kind of model file into MLIR, and supplies the reference.

Each is a package here whose module `frontend` has a `FRONTEND`. Nothing else need know of it.
"""
