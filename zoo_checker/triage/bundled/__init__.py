"""Programs that go into a reproducer. They need nothing but Python 3."""
