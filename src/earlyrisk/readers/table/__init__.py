"""Read a table from a file of any format, which may be compressed or lie in a zip."""
