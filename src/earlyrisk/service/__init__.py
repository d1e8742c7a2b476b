"""Live monitoring: posts come one by one over HTTP, and alerts go to a person.

A request passes `guard`, and `api` or `pages` hands it to `worker`, the one thread that runs
`monitor`. That reads posts with `reader`, and keeps the outcome in `store`. Only `database` and
`labels` work without the extra.
"""
