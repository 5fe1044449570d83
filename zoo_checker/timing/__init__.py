"""Times a case under two builds in pairs, so that a busy machine slows both alike."""
