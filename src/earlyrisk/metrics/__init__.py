"""Measure a run against its labels: metrics, intervals, folds and the campaigns' conventions."""
