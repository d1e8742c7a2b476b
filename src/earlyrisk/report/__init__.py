"""Turn results into text, charts and pages."""
