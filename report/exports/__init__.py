"""A run or a diff as text and as files."""
