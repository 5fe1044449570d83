"""Finding and identifying an IREE, its commands, and reading its failures."""
