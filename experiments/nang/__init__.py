"""The tables and figures of "Node Attribute Generation on Graphs" (Chen et al.)."""
