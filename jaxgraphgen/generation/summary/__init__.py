"""The summary of a graph: the only reader of the original when new nodes are generated."""
