"""Reproducers, reduction and bisection: from "failed" to something an engineer can act on."""
