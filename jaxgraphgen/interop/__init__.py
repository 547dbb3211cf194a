"""Conversions between `Graph` and the objects of other libraries, one module for each library.

`dispatch.as_graph` selects the converter for an object. A library is imported only when it is used.
"""
