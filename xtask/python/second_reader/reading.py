"""Reads the text of a cell as a number, date or time."""

import re
from datetime import date
from decimal import Decimal

from .cells import MONTHS
from .errors import Damaged
from .values import DAY, DAYS_IN_400_YEARS, SECOND

TIME = re.compile(
    r"(?:^|t|, | |(?<=\d{4}):)"
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(:(?P<second>\d\d)(\.(?P<fraction>\d+))?)? ?(?P<half>[ap]m)?"
    r" ?(z|utc|gmt|(?P<sign>[+-])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?$"
)


def read_number(text: str, reading: list[str]) -> Decimal:
    point, thousands = ",." if "decimal-comma" in reading else ".,"
    return Decimal(re.sub(f"[{thousands} \u00a0\u202f]", "", text).replace(point, "."))


def read_moment(text: str, reading: list[str]) -> int:
    """Nanoseconds since 1970, or since midnight where there is no date."""
    text = text.lower()
    time = TIME.search(text)
    day = text[: time.start()] if time else text
    return (read_days(day, reading) * DAY if day else 0) + (read_time(time) if time else 0)


def read_days(text: str, reading: list[str]) -> int:
    parts = re.findall(r"\d+|[a-z]+", text)
    numbers, names = [int(part) for part in parts if part.isdigit()], [part for part in parts if part.isalpha()]
    if len(parts) != 3:
        raise Damaged(f"{text} is no date")
    if names:
        month = 1 + [name[:3].lower() for name in MONTHS].index(names[0][:3])
        day, year = numbers
    elif len(parts[0]) == 4:
        year, month, day = numbers
    elif "day-first" in reading:
        day, month, year = numbers
    else:
        month, day, year = numbers
    # The calendar repeats every 400 years, and Python's lacks the year 0.
    return (date(year % 400 + 2000, month, day) - date(1970, 1, 1)).days + (year // 400 - 5) * DAYS_IN_400_YEARS


def read_time(time: re.Match[str]) -> int:
    hour, minute, second, zone_hours, zone_minutes = (
        int(time[part] or 0) for part in ("hour", "minute", "second", "zone_hours", "zone_minutes")
    )
    if time["half"]:
        hour = hour % 12 + (12 if time["half"] == "pm" else 0)
    zone = (zone_hours * 60 + zone_minutes) * (-1 if time["sign"] == "-" else 1)
    return ((hour * 60 + minute - zone) * 60 + second) * SECOND + int((time["fraction"] or "").ljust(9, "0"))
