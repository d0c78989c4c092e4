from starlette.responses import Response

from runner.core.errors import SetupError
from runner.core.git.state import State
from runner.scheduler import switches
from runner.team import actions
from runner.views import run_inputs
from runner.views import runs as views
from runner.views.routines import routines
from runner.views.run_inputs import Setting
from runner.views.team import only_here
from runner.web.frame.page_request import Handler, PageRequest
from runner.workflows.loading.catalog import WorkflowFile
from runner.workflows.store import runs

LATEST = 10


def listing(request: PageRequest) -> Response:
    unfinished = views.unfinished(request.project, LATEST)
    return request.page(
        "routines.html",
        routines=routines(request.definitions, manual_too=True),
        workflows=request.definitions.catalog.workflows,
        unfinished=unfinished,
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
    fired = actions.fire_by_hand(request.project, workflow_file, given)
    return request.redirect(f"/runs/{fired.id}")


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
    return request.redirect("/routines", f"{name} is {action}d. {only_here(request.project)}".strip())


PAGES: dict[str, Handler] = {"/routines": listing, "/workflow": workflow}
ACTIONS: dict[str, Handler] = {"/workflow/run": run, "/workflow/switch": switch}
