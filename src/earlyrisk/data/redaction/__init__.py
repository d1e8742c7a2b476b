"""Remove names, addresses and numbers that identify people from texts."""
