"""What platforms give to the people who ask for their data."""
