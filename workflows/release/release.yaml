pipeline:
  name: release
  description: An example of three pipelines, in which a release splits into features, and a feature into content
  stages:
    - id: planning
      required_fields: [version]
      carry_over: [version]
    - id: building
      wait_for_children: true
      auto_advance: shipped
      carry_over: [version]
    - {id: shipped, kind: done}
    - {id: dropped, kind: cancelled}
  transitions:
    planning: [building, dropped]
    building: [dropped]
