"""The stage pipeline and its scheduling."""
