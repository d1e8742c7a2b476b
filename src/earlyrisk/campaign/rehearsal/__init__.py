"""A campaign's server on this machine, to try any client against."""
