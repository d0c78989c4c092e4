"""One small interface to a forge, with a file for each forge behind it."""
