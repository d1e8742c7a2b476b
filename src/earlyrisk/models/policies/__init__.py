"""Turn scores into alerts. "Not yet" is an answer; an alert is final."""
