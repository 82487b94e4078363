"""Dates and times as people type them."""

import contextlib
import re
from datetime import datetime, timedelta
from typing import NamedTuple

from edgeface.errors import UserError

FORMS = "2027-01-31, '2027-01-31 18:30', 2027-01, 18:30, today, yesterday, monday, or an age such as 3d or 12h"
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAY = timedelta(days=1)
_UNITS = {
    "minutes": ("min", "mins", "minute", "minutes"),  # not `m`, which may mean months
    "hours": ("h", "hour", "hours"),
    "days": ("d", "day", "days"),
    "weeks": ("w", "week", "weeks"),
}
_DAY_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_YEAR_LAST = re.compile(r"\d{1,2}[./-]\d{1,2}[./-](\d{2}|\d{4})\b.*")
_YEAR_FIRST = re.compile(r"\d{4}-\d{1,2}-\d{1,2}\b.*")


class Period(NamedTuple):
    """In seconds since the epoch. A day ends where the next begins, and a moment where it begins itself."""

    start_s: float
    end_s: float


def period_of(text: str, option: str, now: datetime) -> Period:
    """In the device's time zone, unless the text gives another. `now` is local, and `option` is for the error."""
    words = " ".join(text.lower().replace(",", " ").split())
    with contextlib.suppress(ValueError, OverflowError, OSError):  # there is no such date, or none so far away
        start, end = _start_and_end(words, now)
        return Period(start.timestamp(), end.timestamp())
    if _YEAR_LAST.fullmatch(words):
        raise UserError(f"{option} {text!r}: countries order day and month differently; write it as 2027-01-31")
    if _YEAR_FIRST.fullmatch(words):
        raise UserError(f"{option} {text!r}: there is no such day or time; write year, month, day, as 2027-01-31 18:30")
    raise UserError(f"{option} {text!r} is not a date; write {FORMS}")


def _start_and_end(words: str, now: datetime) -> tuple[datetime, datetime]:
    day = _day(words, now)
    if day:
        return day, day + DAY
    if re.fullmatch(r"\d{4}-\d{1,2}", words):
        month = datetime.strptime(words, "%Y-%m")
        return month, (month + 31 * DAY).replace(day=1)
    moment = _ago(words, now) or _time_of_day(words, now) or datetime.fromisoformat(words.upper())
    return moment, moment


def _day(words: str, now: datetime) -> datetime | None:
    """Its midnight."""
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    if words == "today":
        return today
    if words == "yesterday":
        return today - DAY
    for number, weekday in enumerate(WEEKDAYS):
        if words in (weekday, weekday[:3]):
            days_ago = (today.weekday() - number) % 7
            return today - days_ago * DAY
    formats = ("%Y%m%d",) if re.fullmatch(r"\d{8}", words) else _DAY_FORMATS
    for form in formats:
        with contextlib.suppress(ValueError):
            return datetime.strptime(words, form)
    return None


def _ago(words: str, now: datetime) -> datetime | None:
    if words == "now":
        return now
    age = re.fullmatch(r"(\d+) ?([a-z]+)( ago)?", words)
    for unit, spellings in _UNITS.items():
        if age and age[2] in spellings:
            return now.astimezone() - timedelta(**{unit: int(age[1])})  # true hours, also across a change of clocks
    return None


def _time_of_day(words: str, now: datetime) -> datetime | None:
    """Such as 18:30, after a day or alone."""
    day_words, _, time_words = words.rpartition(" ")
    time = re.fullmatch(r"(\d{1,2}):(\d\d)", time_words)
    day = _day(day_words or "today", now)
    if time is None or day is None:
        return None
    return day.replace(hour=int(time[1]), minute=int(time[2]))
