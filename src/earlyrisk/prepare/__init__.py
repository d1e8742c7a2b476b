"""Write a cohort out again: converted, pseudonymised, or labelled by keywords."""
