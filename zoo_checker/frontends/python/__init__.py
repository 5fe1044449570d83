"""The frontend for cases that are written in Python."""
