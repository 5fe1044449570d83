"""Case in, result out. Knows nothing of history or HTML."""
