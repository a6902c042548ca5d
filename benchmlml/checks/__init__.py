"""The conformance suite for algorithms."""
