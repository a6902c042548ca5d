"""The result store, its records, and the code that reads them back."""
