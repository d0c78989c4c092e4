# yaml-language-server: $schema=../schemas/config.schema.json
version: 1
setup: scripts/venv
gate: scripts/lint && scripts/test
agent: claude
protect: [/scripts/venv, /scripts/lint, /scripts/test, "pyproject.toml#tool"]
schedule: "0 * * * *"
max_cost: 10
