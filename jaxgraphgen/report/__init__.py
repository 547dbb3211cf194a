"""Reports: their schemas and builders, and their output as text, JSON, HTML and result files."""
