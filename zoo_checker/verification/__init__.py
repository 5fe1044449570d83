"""Tensors, data sets and comparison."""
