"""What speed.py runs. It imports no large library, as a child's peak memory starts at its own."""
