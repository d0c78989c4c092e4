"""A round: one try at one item. `decisions` says what happens next, and `round` carries that out."""
