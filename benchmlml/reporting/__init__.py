"""Tables, figures and the leaderboard page.

The `sections` build a format-neutral document from a `Summary`, and the `formats` render it.
"""
