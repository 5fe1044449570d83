"""What the user asked for, and the series that it belongs to."""
