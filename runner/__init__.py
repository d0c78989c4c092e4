"""A git-native, file-based automation runner."""

__version__ = "0.3.0"
