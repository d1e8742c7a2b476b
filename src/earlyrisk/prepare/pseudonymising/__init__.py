"""Pseudonymise a cohort: its ids, texts, dates, sheets and pictures."""
