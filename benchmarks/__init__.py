"""Measurements of speed and memory. They are run by hand, never by the tests."""
