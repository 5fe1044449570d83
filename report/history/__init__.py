"""Stored runs, and the standings that follow from them."""
