"""The `earlyrisk` command: parse the options, call the library, and print."""
