"""Read a table of posts that is too large for memory, a range of subjects at a time."""
