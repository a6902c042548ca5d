"""The leaderboard: its definition, the verification of submissions, and one self-contained page."""
