"""Find a table's columns and give their values a type, whichever format they came from."""
