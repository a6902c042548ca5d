"""The public functions and objects behind the top-level names."""
