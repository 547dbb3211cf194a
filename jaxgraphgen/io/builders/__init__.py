"""Construction of a `Graph` and its parts from a `RawTable` or a `PropertyGraph`."""
