pipeline:
  name: feature
  description: A feature is agreed, built through the loop's gate, and then announced
  stages:
    - {id: proposed, kind: review, approve_to: coding, reject_to: dropped}
    - id: coding
      on_enter: {workflow: build-feature, on_success: announcing}
    - id: announcing
      wait_for_children: true
      auto_advance: finished
      carry_over: [version]
    - {id: finished, kind: done}
    - {id: dropped, kind: cancelled}
  transitions:
    coding: [dropped]
    announcing: [dropped]
