"""Executing a run: `execute_run`, `execute_graph`, `execute_task`, and then one attempt by a type in `tasks/`."""
