"""Read any system's run: our table, or the files that a campaign's scorer takes."""
