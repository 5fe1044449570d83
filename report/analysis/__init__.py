"""Turns runs into standings, diffs, steps and an exit status. Nothing here reads a file."""
