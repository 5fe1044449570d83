"""The commands: the only place that joins checking to reporting."""
