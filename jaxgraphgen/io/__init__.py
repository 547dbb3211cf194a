"""Reading and writing files. Objects of other libraries are converted in `jaxgraphgen.interop`.

A table is read in three stages, each with its own subpackage:

1. `formats` parses bytes into `RawRows`, a data frame or, for a graph file, a `PropertyGraph`.
2. `inference` finds the table among the rows, which gives a `RawTable`, and then its header, the
   role of each column and the type of each attribute.
3. `builders` turns a `RawTable` or a `PropertyGraph` into the parts of a `Graph`.

`sources` selects the format of a file, and `reading` combines all the files into one graph.
`writing` goes the other way, through the data frames of `frames`, and `atomic` makes a directory
of results appear complete or not at all.
"""
