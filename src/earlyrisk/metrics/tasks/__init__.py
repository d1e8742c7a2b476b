"""Tasks by name, or from a TOML file of the same form as the packaged ones."""
