"""Live monitoring: posts come one by one over HTTP, and alerts go to a person.

A request passes the checks in `guard`. A route in `api` or `pages` then hands it to `worker`, the
one thread that calls `monitor`. The monitor scores posts with `scorer`, picks sentences with
`evidence`, and saves the outcome through `store`. Only `database` works without the extra `serve`.
"""
