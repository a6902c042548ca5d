"""Content hashes for cache keys."""
