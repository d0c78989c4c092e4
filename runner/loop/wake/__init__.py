"""A wake: one call of `ua loop`. `run` takes the lock, and `wake` starts the rounds."""
