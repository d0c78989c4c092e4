"""The loop: `wake/` chooses items, `round/` makes one try at one, and `records/` is what they remember."""
