"""Exchanging news with the forge: `decide.py` says what an event means, and `run.py` has the order of it all."""
