pipeline:
  name: content
  description: The agent drafts a piece, a person decides on it, and it goes live
  stages:
    - id: idea
    - id: draft
      on_enter: {workflow: write-draft, save: {article: write}, on_success: review}
    - {id: review, kind: review, approve_to: publish, reject_to: dropped, changes_to: draft}
    - id: publish
    - {id: live, kind: done, required_fields: [url]}
    - {id: dropped, kind: cancelled}
  transitions:
    idea: [draft, dropped]
    draft: [dropped]
    publish: [live, dropped]
