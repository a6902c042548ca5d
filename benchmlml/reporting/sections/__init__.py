"""The sections of a report. Each builds format-neutral blocks from a `Summary`."""
