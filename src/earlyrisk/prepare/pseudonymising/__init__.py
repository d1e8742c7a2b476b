"""Replace ids, clean texts and shift dates, by a key. The result is still personal data."""
