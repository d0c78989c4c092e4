"""Finding a project's workflow files, and checking them against each other."""
