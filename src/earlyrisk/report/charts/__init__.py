"""Charts: plain records in, SVG out, valid both within a page and as a file of its own."""
