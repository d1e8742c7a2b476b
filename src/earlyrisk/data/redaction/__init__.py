"""Replace what identifies people in a text: addresses, numbers and given names."""
