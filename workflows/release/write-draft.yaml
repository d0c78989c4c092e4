workflow:
  name: write-draft
  description: Have the agent write a piece from its case
  tasks:
    - id: write
      type: subagent
      prompt: Write a short announcement in Markdown for the case below. Answer with the text alone.
