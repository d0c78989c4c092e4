"""What an agent says: its answer, its report, and what the call cost."""
