"""Datasets: the record, one reader a format, and downloads. Importing this package loads no numpy."""
