"""Standard five-field cron, where 0 and 7 are Sunday."""

from datetime import UTC, datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator

SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def parse_cron(text: str) -> str:
    parts = SHORTHANDS.get(text.strip().lower(), text).split()
    # cronsim would take a sixth field for seconds, where other schedulers take it for the year.
    if len(parts) != 5:
        raise ValueError(f"{text[:60]!r} is not cron's five fields: minute, hour, day, month, weekday")
    expression = " ".join(parts)
    try:
        next(CronSim(expression, datetime(2000, 1, 1, tzinfo=UTC)))
    except CronSimError as error:
        raise ValueError(f"{text[:60]!r} is not valid cron: {str(error).lower()}") from None
    except StopIteration:
        raise ValueError(f"{text[:60]!r} names a day that never comes") from None
    return expression


def next_time(expression: str, after: datetime, timezone: str) -> datetime:
    """In UTC, and always later than `after`, also in the hour that the end of summer time repeats."""
    times = (time.astimezone(UTC) for time in CronSim(expression, after.astimezone(ZoneInfo(timezone))))
    return next(time for time in times if time > after)


Cron = Annotated[str, AfterValidator(parse_cron)]
