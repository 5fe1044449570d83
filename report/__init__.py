"""Runs in, files out."""
