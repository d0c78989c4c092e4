workflow:
  name: daily-notes
  description: Each night, back up a folder of notes, and have the agent sum up those that changed
  triggers:
    - {type: schedule, cron: "0 23 * * *"}
  inputs:
    notes: {default: notes, description: The folder of Markdown notes}
    backups: {default: .ua-backups, description: Where archives and summaries go}
  tasks:
    - id: backup
      command: |
        set -e
        mkdir -p {{backups}}
        [ -e {{backups}}/.gitignore ] || echo "*" >{{backups}}/.gitignore
        tar -czf {{backups}}/notes-{{date.Y-m-d}}.tar.gz -C {{notes}} .
      retry: {max_attempts: 3, backoff: exponential}
    - id: changed
      depends_on: [backup]
      command: cd {{notes}} && find . -name '*.md' -mtime -1 -exec tail -n 200 /dev/null {} + | head -c 200000
    - id: summary
      type: subagent
      if: tasks.changed.output != ''
      prompt: Sum up these notes of {{date.Y-m-d}} in at most ten lines of Markdown. Answer with the summary alone.
      input: "{{tasks.changed.output}}"
    - id: keep
      command: cp {{tasks.summary.output_file}} {{backups}}/summary-{{date.Y-m-d}}.md
    - id: tell
      type: notification
      depends_on: [keep]
      message: Today's notes are backed up and summed up in {{backups}}.
  on_error: {notify: true}
