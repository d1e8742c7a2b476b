"""Cohorts, labels and runs, and the checking of the columns that they are made from."""
