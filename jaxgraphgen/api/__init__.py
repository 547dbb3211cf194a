"""The exported functions: they validate and convert their arguments, then delegate."""
