"""When a cron line is due. Each slot is an instant, and comes once, also when clocks change.

croniter walks the wall clock, with no zone. As in Vixie cron, a line with a fixed hour and minute fires once
in a repeated hour, and at the end of a skipped one; a line with a `*` in either follows real time.
"""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo

DAY = 86400


def following(cron: str, zone: tzinfo | None, after: float) -> float | None:
    """The first slot later than `after`."""
    from croniter import CroniterBadDateError, croniter

    fixed = not any(field.startswith("*") for field in cron.split()[:2])
    walls = croniter(cron, _wall(after + min(_offsets(after, zone)), UTC), implement_cron_bug=True)
    best = None
    while True:
        try:
            wall = walls.get_next(datetime)
        except CroniterBadDateError:
            return best
        if best and wall > _wall(best + max(_offsets(best, zone)), UTC):
            return best
        later = [instant for instant in _instants(wall, zone, fixed) if instant > after]
        best = min([*later, *filter(None, [best])], default=None)
        if best and len(_offsets(best, zone)) == 1:
            return best


def latest(cron: str, zone: tzinfo | None, after: float, until: float, most: int) -> list[float]:
    """The last `most` slots in a span, oldest first, without walking through all of a long one."""
    window = 3600
    while len(found := list(_between(cron, zone, max(after, until - window), until))) < most and until - window > after:
        window *= 8
    return found[-most:]


def _between(cron: str, zone: tzinfo | None, after: float, until: float) -> Iterator[float]:
    slot = following(cron, zone, after)
    while slot is not None and slot <= until:
        yield slot
        slot = following(cron, zone, slot)


def _instants(wall: datetime, zone: tzinfo | None, fixed: bool) -> list[float]:
    early, late = sorted(wall.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    if _wall(early, zone) == wall:
        return [early] if fixed else [early, late]
    skipped = range(int(early), int(late) + 1, 60)
    return [skipped[bisect_left(skipped, wall, key=lambda instant: _wall(instant, zone))]] if fixed else []


def _wall(instant: float, zone: tzinfo | None) -> datetime:
    return datetime.fromtimestamp(int(instant), zone).replace(tzinfo=None)


def _offsets(instant: float, zone: tzinfo | None) -> set[float]:
    """The zone's offsets around an instant: two, near a change of clocks."""
    return {(_wall(near, zone) - _wall(near, UTC)).total_seconds() for near in (instant - DAY / 8, instant + DAY / 8)}
