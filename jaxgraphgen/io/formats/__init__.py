"""Parsers and writers, one module for each file format, plus decompression and decoding."""
