"""A sandbox with a pipeline `p`, driven through `ua case`."""

STAGES = [
    {"id": "draft", "carry_over": ["team"]},
    {"id": "review", "kind": "review", "approve_to": "publish", "reject_to": "dropped", "changes_to": "draft"},
    {"id": "publish"},
    {"id": "live", "kind": "done", "required_fields": ["url"]},
    {"id": "dropped", "kind": "cancelled"},
]
TRANSITIONS = {"draft": ["review", "dropped"], "publish": ["live", "draft", "dropped"]}
ENDS = [{"id": "done", "kind": "done"}, {"id": "dropped", "kind": "cancelled"}]


class Shop:
    def __init__(self, box):
        self.box = box
        self.pipeline("p", STAGES, TRANSITIONS)

    def pipeline(self, name, stages, transitions):
        self.box.put(
            f"workflows/{name}.yaml", {"pipeline": {"name": name, "stages": stages, "transitions": transitions}}
        )
        return self

    def simple(self, name, **first):
        """A pipeline of one working stage, `open`."""
        return self.pipeline(name, [{"id": "open", **first}, *ENDS], {"open": ["done", "dropped"]})

    def __call__(self, *args, **options):
        return self.box.json("case", *args, **options)

    def refusal(self, *args, **options):
        return self(*args, code=1, **options)["error"]

    def stage(self, address):
        return self("show", address)["stage"]

    def events(self, address):
        return [entry["kind"] for entry in self("log", address)]
