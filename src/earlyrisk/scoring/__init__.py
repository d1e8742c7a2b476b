"""Metrics of a run, their intervals, and folds."""
