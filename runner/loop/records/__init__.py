"""What the loop remembers between wakes: its journal, its lock, what it spent, and work that has not landed."""
