"""Per-post work on a user's Dask cluster. Dask is imported only where one is named."""
