"""The text encoder: finding its files, converting it to int8, running it and caching its output."""
