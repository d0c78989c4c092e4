"""A git-native, file-based automation runner."""
