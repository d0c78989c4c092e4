"""What ua knows of tests and their runners: which files hold them, how to run a few, their results, and mutants."""
