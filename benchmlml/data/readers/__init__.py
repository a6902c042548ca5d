"""One reader per file format. Each module named after a format has `read_dataset(path, **options)`.

The module of a table format also has `iterate_tables(path, request, **format_options)`.
"""
