"""Look for ways in which a model could score well without learning anything about risk."""
