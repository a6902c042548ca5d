"""From training rows to a fitted model that can be saved."""
