"""Policies, which turn scores into alerts. Each round's answer is "not yet", or a final alert."""
