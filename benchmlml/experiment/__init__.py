"""From a request to pending tasks."""
