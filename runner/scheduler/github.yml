# .github/workflows/ua-loop.yml
name: ua loop
on:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:
concurrency: ua-loop
permissions:
  contents: write
  # The rest is for `forge`.
  issues: write
  pull-requests: write
  checks: read
  statuses: read
  actions: read
jobs:
  loop:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          token: ${{ secrets.UA_TOKEN || github.token }}
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      # Set the repository variable UA_SOURCE to where pip finds ua, as in git+https://…
      - run: pip install "$UA_SOURCE"
        env:
          UA_SOURCE: ${{ vars.UA_SOURCE }}
      # Only under bubblewrap does the sandbox close Docker's socket, and keep a job to the listed hosts.
      - run: |
          sudo apt-get update -qq && sudo apt-get install -qq --yes bubblewrap
          sudo sysctl --ignore kernel.apparmor_restrict_unprivileged_userns=0
          echo UA_SANDBOX=bubblewrap >>"$GITHUB_ENV"
      # Install your agent here, and give its key to the last step.
      - run: |
          git config user.name "ua"
          git config user.email "ua@users.noreply.github.com"
      # Exit 75 means "try later". That passes, unless it is a login that is missing.
      - run: |
          ua-runner loop && exit || code=$?
          test "$code" -eq 75 || exit "$code"
          ua-runner status --json | python -c 'import json, sys; sys.exit(json.load(sys.stdin)["loop"]["needs_login"])'
        env:
          # Pull requests that the job's own token opens get no CI. For that, store a token of yours as the secret UA_TOKEN.
          GH_TOKEN: ${{ secrets.UA_TOKEN || github.token }}
