"""Measure models on subjects that they have not seen, and audit and describe a cohort."""
