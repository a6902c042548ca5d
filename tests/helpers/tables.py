"""Generated tables for the tests of column roles, encoders and saved models."""

import numpy as np
import pandas as pd

from benchmlml import load_dataset

TOPIC_WORDS = {
    "billing": ["invoice", "refund", "charged", "receipt"],
    "login": ["password", "locked", "username", "signin"],
    "outage": ["offline", "timeout", "unreachable", "crashed"],
}
FILLER_WORDS = ["please", "help", "today", "again", "my", "the", "account", "is", "since", "thanks"]


def make_noise_frame(row_count=60, seed=0):
    """Return two real features and three random labels."""
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(generator.normal(size=(row_count, 2)).round(4), columns=["size", "weight"])
    frame[["label_a", "label_b", "label_c"]] = generator.integers(0, 2, (row_count, 3))
    return frame


def make_ticket_frame(row_count=80, seed=0):
    """Return support tickets with one column of each type. Their tags show in the text alone."""
    generator = np.random.default_rng(seed)
    tags = [
        generator.choice(list(TOPIC_WORDS), generator.integers(1, 3), replace=False) for _ in range(row_count)
    ]
    messages = [
        " ".join([*generator.choice(FILLER_WORDS, 5), *(generator.choice(TOPIC_WORDS[tag]) for tag in row)])
        for row in tags
    ]
    minutes = pd.to_timedelta(generator.integers(0, 10**6, row_count), "min")
    return pd.DataFrame(
        {
            "ticket_id": [f"T{number:07}" for number in range(row_count)],
            "opened": (pd.Timestamp("2024-01-01") + minutes).strftime("%Y-%m-%d %H:%M"),
            "channel": generator.choice(["chat", "email", "phone"], row_count),
            "message": messages,
            "amount": generator.gamma(2, 30, row_count).round(2),
            "urgent": generator.choice(["yes", "no"], row_count),
            "tags": [";".join(row) for row in tags],
        }
    )


def load_as_csv(frame, directory, **options):
    """Save `frame` as a CSV file in `directory`, and load it."""
    frame.to_csv(directory / "table.csv", index=False)
    return load_dataset(directory / "table.csv", **options)
