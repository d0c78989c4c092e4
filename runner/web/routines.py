from starlette.responses import Response

from runner.core.errors import SetupError
from runner.core.git.state import State
from runner.scheduler import switches
from runner.team import actions
from runner.views import run_inputs
from runner.views import runs as views
from runner.views.routines import routine_of, routines
from runner.views.run_inputs import Setting
from runner.views.team import only_here
from runner.web.frame.page_request import Handler, PageRequest
from runner.web.runs import start_run
from runner.workflows.loading.catalog import WorkflowFile
from runner.workflows.store import runs

LATEST = 10


def listing(request: PageRequest) -> Response:
    state = State(request.project.repo)
    unfinished_ids = list(runs.unfinished(state))
    part = request.paginate(unfinished_ids, LATEST)
    return request.page(
        "routines.html",
        routines=routines(request.definitions, manual_too=True),
        workflows=request.definitions.catalog.workflows,
        total=len(unfinished_ids),
        unfinished=[runs.get(state, run_id) for run_id in part.rows],
        part=part,
    )


def workflow(request: PageRequest) -> Response:
    workflow_file = request.definitions.catalog[request["name"]]
    limit = LATEST * request.page_number + 1  # one more tells whether there is a next page
    history = views.history(request.project, workflow_file.name, limit)
    part = request.paginate(history, LATEST)
    settings = run_inputs.settings(request.project, workflow_file)
    return request.page(
        "workflow.html",
        workflow=workflow_file.workflow,
        routine=routine_of(request.definitions, workflow_file),
        source=workflow_file.source,
        warnings=request.definitions.catalog.warnings.get(workflow_file.source.path, ()),
        settings=settings,
        values=_values_to_show(request, workflow_file, settings),
        earlier=request["from"],
        part=part,
    )


def _values_to_show(request: PageRequest, workflow_file: WorkflowFile, settings: list[Setting]) -> dict[str, str]:
    """The defaults, or what the run `from` was given."""
    values = {setting.name: setting.value for setting in settings}
    if not request["from"]:
        return values
    earlier = runs.get(State(request.project.repo), request["from"])
    given = run_inputs.reusable(request.project, workflow_file, earlier)
    for setting in settings:
        if setting.name in given:
            values[setting.name] = run_inputs.as_field(setting.name, setting.rules, given[setting.name])
    return values


def run(request: PageRequest) -> Response:
    workflow_file = request.definitions.catalog[request["name"]]
    request.require_shown(workflow_file.source.path, workflow_file.source.data)
    defaults = {setting.name: setting.value for setting in run_inputs.settings(request.project, workflow_file)}
    given = {name: text for name, text in request.group("input").items() if text != defaults.get(name, "")}
    return start_run(request, workflow_file, given)


def switch(request: PageRequest) -> Response:
    name = request.definitions.catalog[request["name"]].name
    action = request["to"]
    match action:
        case "pause":
            switches.pause(request.definitions, name)
        case "resume":
            switches.resume(request.definitions, name)
        case "mute":
            actions.mute(request.project, name, True)
        case "unmute":
            actions.mute(request.project, name, False)
        case _:
            raise SetupError(f"{action!r} is no switch", "choose pause, resume, mute or unmute")
    return request.go_back(f"{name} is {action}d. {only_here(request.project)}".strip(), "/routines")


PAGES: dict[str, Handler] = {"/routines": listing, "/workflow": workflow}
ACTIONS: dict[str, Handler] = {"/workflow/run": run, "/workflow/switch": switch}
