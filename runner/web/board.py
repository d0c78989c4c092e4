"""A pipeline's board: a column for each stage, which is paged by itself."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from starlette.responses import Response

from runner.core.git.state import State
from runner.pipelines import cases
from runner.pipelines.cases import Case
from runner.pipelines.model import REVIEW, Pipeline
from runner.views import case_search
from runner.views.case_search import Listed
from runner.web.frame.page_request import Handler, ListPage, PageRequest

PER_STAGE = 10


@dataclass(frozen=True)
class Column:
    total: int
    part: ListPage[Case]
    first: int  # the position of its first card, from 1


def board(request: PageRequest) -> Response:
    definitions = request.definitions
    if not definitions.pipelines:
        return request.page("board.html", pipelines={}, pipeline=None)
    first_name = next(iter(definitions.pipelines))
    pipeline = definitions.pipeline(request["name"] or first_name)
    state = State(request.project.repo)
    counts = cases.counts(state, pipeline.name)
    to_decide = _stages_to_decide_in(pipeline, state.repo.actor)
    to_approve = case_search.awaiting_my_approval(state)
    everywhere = dict.fromkeys([*case_search.waiting(state), *to_approve])
    waiting = [one for one in everywhere if one.pipeline == pipeline.name and one.stage not in to_decide]

    narrowed = _narrowed(request, state, pipeline, to_decide, waiting)
    columns = {}
    for stage in dict.fromkeys([*pipeline.by_id, *counts]):  # which also has those that are gone but still hold cases
        keys: Iterable[str] = cases.in_stage(state, pipeline.name, stage)
        total = counts.get(stage, 0)
        if request["q"].strip() or (request["mine"] and stage not in to_decide):
            keys = narrowed[stage]
            total = len(narrowed[stage])
        columns[stage] = _column(state, pipeline, keys, total, request.number(f"page.{stage}") or 1)

    filters = {name: request[name] for name in ("q", "mine") if request[name]}
    pages = {f"page.{stage}": column.part.number for stage, column in columns.items() if column.part.number > 1}
    return request.page(
        "board.html",
        pipelines=definitions.pipelines,
        pipeline=pipeline,
        columns=columns,
        total=sum(counts.values()),
        needing=len(waiting) + sum(counts.get(stage, 0) for stage in to_decide),
        to_approve={one.address for one in to_approve},
        filters=filters,
        query={"name": pipeline.name, **filters, **pages},
    )


def _stages_to_decide_in(pipeline: Pipeline, actor: str) -> set[str]:
    return {stage.id for stage in pipeline.stages if stage.kind == REVIEW and stage.lets_decide(actor)}


def _narrowed(
    request: PageRequest, state: State, pipeline: Pipeline, to_decide: set[str], waiting: list[Listed]
) -> defaultdict[str, list[str]]:
    """The keys that the filters leave in each stage, with the latest to enter first."""
    found: Iterable[Listed] = ()
    if request["q"].strip():
        found = case_search.search(state, pipeline.name, request["q"])
        if request["mine"]:
            waiting_keys = {one.key for one in waiting}
            found = [one for one in found if one.stage in to_decide or one.key in waiting_keys]
    elif request["mine"]:
        found = waiting
    by_stage = defaultdict(list)
    for one in sorted(found, key=lambda one: -one.place):
        by_stage[one.stage].append(one.key)
    return by_stage


def _column(state: State, pipeline: Pipeline, keys: Iterable[str], total: int, page: int) -> Column:
    last_page = max(1, (total + PER_STAGE - 1) // PER_STAGE)
    page = max(1, min(page, last_page))
    start = (page - 1) * PER_STAGE
    cards = [cases.get(state, f"{pipeline.name}/{key}") for key in islice(keys, start, start + PER_STAGE)]
    return Column(total, ListPage(rows=cards, number=page, has_more=page < last_page), first=start + 1)


PAGES: dict[str, Handler] = {"/pipelines": board}
ACTIONS: dict[str, Handler] = {}
