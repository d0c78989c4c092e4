"""Every command and page, on a usual project and on one ten times its size. Agents, gates and tasks are instant."""

import json
import resource
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import httpx
import psutil

from scripts.benchmarks.busy import busy_project
from scripts.benchmarks.rig import sh, timed
from scripts.benchmarks.stock import served
from scripts.benchmarks.views import last_run

SIZES = (1, 10)
TURNS = 3
MOST_SECONDS = 1
MOST_GROWTH = 10


class Line(NamedTuple):
    """In both parts, $N is the number of the turn, and $RUN is what `before` printed."""

    timed: str
    before: str = "true"
    name: str = ""  # of its row, if the command does not say enough


def _newest(workflow: str) -> str:
    return f"ua workflow logs {workflow} --limit 1 --json | grep -oE '[0-9a-f]{{16}}' | head -1"


def _new(workflow: str) -> str:
    return f"ua workflow run {workflow} >&2; {_newest(workflow)}"


LINES = (
    Line("init"),
    Line("validate"),
    Line("doctor --quick"),
    Line("doctor --quick --repair"),
    Line("doctor || [ $? = 2 ]", name="doctor"),  # it finds that the gate cannot fail
    Line("status"),
    Line("status", before="ua backlog add Moved$N >&2", name="status, just after an edit"),
    Line("log"),
    Line("log held-5"),
    Line("report"),
    Line("report --since 200d"),
    Line("lint-iterations --rev qa/stable"),
    Line("review"),
    Line("review item-5"),
    Line("review held-5"),
    Line("review --format markdown"),
    Line("review --json"),
    Line("review --html ../page.html"),
    Line("review --branch pr-$N"),
    Line("answer ask-$N Yes"),
    Line("revise item-1$N Again"),
    Line("merge item-2$N", name="merge, of one change"),
    Line("accept held-$N"),
    Line("reject held-$((N + 6))", name="reject, of a held change"),
    Line("reject open-2$N --reason No", before="ua loop --item open-2$N >&2", name="reject, of a landed item"),
    Line("backlog list"),
    Line("backlog list --all"),
    Line("backlog list --older-than 30d"),
    Line("backlog show item-5"),
    Line("backlog add More"),
    Line("backlog apply"),
    Line("backlog edit"),
    Line("backlog close open-$N --reason No"),
    Line("backlog reopen open-$N --reason Yes"),
    Line("backlog import ../rows.csv", before="sed s/row-/row$N-/ ../items.csv >../rows.csv"),
    Line("backlog merge-driver ../b.json ../b.json ../b.json", before="git show qa/stable:.ua/backlog.json >../b.json"),
    Line("loop --dry-run"),
    Line("loop --max-rounds 1"),
    Line("pause", before="ua resume >&2"),
    Line("resume", before="ua pause >&2"),
    Line("workflow list"),
    Line("workflow show w"),
    Line("workflow run w"),
    Line("workflow logs w"),
    Line("workflow logs $RUN", before=_newest("w")),
    Line("workflow instances"),
    Line("workflow approve $RUN", before=_new("gated")),
    Line("workflow cancel $RUN", before=_new("gated")),
    Line("workflow retry $RUN || [ $? = 1 ]", before=_new("failing"), name="workflow retry $RUN"),
    Line("workflow pause w$N"),
    Line("workflow resume w$N"),
    Line("workflow mute w$N"),
    Line("workflow unmute w$N"),
    Line("workflow register watchdog", before="git clean -qf workflows"),
    Line("routines"),
    Line("tick"),
    Line("emit ping"),
    Line("schedule --print"),
    Line("pipeline list"),
    Line("pipeline show p"),
    Line("case list"),
    Line("case show p/case-5"),
    Line("case why p/case-5"),
    Line("case log p/case-5"),
    Line("case add p new-$N"),
    Line("case add p --from ../rows.csv", before="sed s/case-/more$N-/ ../cases.csv >../rows.csv"),
    Line("case edit p/case-5 --set n=$N"),
    Line("case split p/case-6 part-$N"),
    Line("case lease p/case-1$N"),
    Line("case release p/case-1$N --force"),
    Line("case link p/case-1$N --item item-5"),
    Line("case block p/case-1$N --by p/case-5"),
    Line("case unblock p/case-1$N"),
    Line("case move p/case-1$N review"),
    Line("case review p/case-1$N approve"),
    Line("case suggest p/case-2$N spare"),
    Line("case retry auto/one"),
    Line("share --dry-run"),
    Line("export --obsidian ../vault-$N", name="export --obsidian, to a new vault"),
    Line("export --obsidian ../vault-0", name="export --obsidian, with nothing changed"),
    Line("completion bash"),
)
PAGES = (
    "/",
    "/review",
    "/backlog",
    "/backlog?status=done",
    "/backlog?q=change",
    "/item?id=item-5",
    "/item?id=held-5",
    "/rounds",
    "/round?name={transcript}",
    "/round/text?name={transcript}",
    "/routines",
    "/workflow?name=w",
    "/runs/{run}",
    "/runs/{run}/log?task=a",
    "/pipelines?name=p",
    "/pipelines?name=p&q=someone",
    "/pipelines?name=p&mine=1",
    "/case?case=p/case-5",
)


class Cost(NamedTuple):
    seconds: float
    cpu: float  # which other work on the machine disturbs less


@dataclass(frozen=True)
class Row:
    name: str
    usual: Cost
    large: Cost

    def __str__(self) -> str:
        growth = self.large.seconds / self.usual.seconds
        is_met = self.usual.seconds <= MOST_SECONDS and growth <= MOST_GROWTH
        costs = "  ".join(f"{cost.seconds:6.3f} s (CPU {cost.cpu:5.2f})" for cost in (self.usual, self.large))
        return f"{self.name:<54} {costs}  {growth:5.2f}x  {'met' if is_met else 'MISSED'}"


def private(folder: Path) -> Iterator[Row | str]:
    yield from _everything(_projects(folder))


def shared(folder: Path) -> Iterator[Row | str]:
    roots = _projects(folder)
    sharing = Row("ua share", *(_cost(partial(sh, root, "ua share && ua tick")) for root in roots))
    yield from _everything(roots)
    yield sharing


def _projects(folder: Path) -> list[Path]:
    return [busy_project(folder / f"x{size}" / "repo", size) for size in SIZES]


def _everything(roots: list[Path]) -> Iterator[Row | str]:
    yield f"Usual, and ten times that. The targets: at most {MOST_SECONDS} s, and at most {MOST_GROWTH}x."
    yield from page_rows(roots)
    for line in LINES:
        yield command_row(roots, line)


def command_row(roots: list[Path], line: Line) -> Row:
    turns = [[_command_cost(root, line, turn) for root in roots] for turn in range(TURNS)]
    return _row(f"ua {line.name or line.timed}", turns)


def _command_cost(root: Path, line: Line, turn: int) -> Cost:
    run = sh(root, f"N={turn}; {line.before}").strip()
    return _cost(partial(sh, root, f"N={turn}; RUN={run}; EDITOR=true ua {line.timed}"))


def page_rows(roots: list[Path]) -> Iterator[Row]:
    """A page's first look fills the server's caches, so it has a row of its own."""
    for root in roots:
        sh(root, "ua workflow run w")  # which, unlike the past runs, has a log
    names = [{"run": last_run(root), "transcript": _last_transcript(root)} for root in roots]
    with served(roots[0]) as (usual, _), served(roots[1]) as (large, _):
        for page in PAGES:
            sides = [(client, page.format(**named)) for client, named in zip((usual, large), names, strict=True)]
            first, *later = ([_page_cost(*side) for side in sides] for _ in range(TURNS + 1))
            yield _row(page, later)
            yield _row("  its first look", [first])


def _last_transcript(root: Path) -> str:
    return json.loads(sh(root, "ua log --limit 1 --json"))[0]["transcript"]


def _page_cost(client: httpx.Client, page: str) -> Cost:
    return _cost(lambda: client.get(page).raise_for_status())


def _row(name: str, turns: list[list[Cost]]) -> Row:
    return Row(name, *(_median(side) for side in zip(*turns, strict=True)))


def _median(costs: tuple[Cost, ...]) -> Cost:
    return Cost(median(cost.seconds for cost in costs), median(cost.cpu for cost in costs))


def _cost(action: Callable[[], object]) -> Cost:
    before = _cpu_of_children()
    seconds = timed(action)
    return Cost(seconds, _cpu_of_children() - before)


def _cpu_of_children() -> float:
    """Of those that have ended, and of a server that runs on."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = ended.ru_utime + ended.ru_stime
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            times = child.cpu_times()
            seconds += times.user + times.system + times.children_user + times.children_system
    return seconds
