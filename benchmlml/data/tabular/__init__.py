"""Tables of typed columns, and their conversion to a `Dataset`."""
