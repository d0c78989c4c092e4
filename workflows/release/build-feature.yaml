workflow:
  name: build-feature
  description: File a feature as a backlog item, and wait until its change has been merged
  inputs:
    goal: {description: What the feature must do}
  tasks:
    - id: code
      type: backlog
      title: Build {{case.key}}
      motivation: "{{goal}}"
      wait: merged
