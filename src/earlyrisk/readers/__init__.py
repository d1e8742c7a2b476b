"""Read files as cohorts and runs: tables, campaigns' releases and platforms' exports."""
