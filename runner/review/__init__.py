"""What awaits review, its diffs, and a person's decisions about it."""
