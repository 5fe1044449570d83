"""Child processes that have a deadline and cannot outlive the runner."""
