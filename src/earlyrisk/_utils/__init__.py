"""Plumbing that has nothing to do with timelines: errors, files, locks and imports."""
