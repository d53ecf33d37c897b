"""Dates and times on the command line."""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

import click


def parse_moment(text: str, end_of_day: bool = False) -> datetime:
    """ISO 8601 or `now`; local time unless it names a zone. A bare date is its day's start, or its end."""
    text = text.strip()
    if text.lower() == "now":
        return datetime.now(UTC)
    try:
        moment = datetime.fromisoformat(text)
        with suppress(ValueError):
            date.fromisoformat(text)
            moment += timedelta(days=end_of_day)
        return moment.astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        raise click.BadParameter(
            f"{text!a} is not a date like 2026-03-04, or a time like 2026-03-04T15:30 or 2026-03-04T15:30Z"
        ) from None
