"""The campaigns' conventions: the `Task` record, and the catalogue of known tasks."""
