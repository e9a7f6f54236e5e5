"""One number from one run."""

from typing import NamedTuple

from pawlbot.results.common import Better


class Reading(NamedTuple):
    value: float  # finite, and in `unit`
    unit: str = ""  # one unit a quantity within a format, so two sides compare only if these are equal
    better: Better | None = None  # None where the format does not say
    primary: bool = True  # decides stopping and failure, unless the configuration says otherwise
    work: bool = False  # counts work done, such as completed requests: doing less of it is no speed-up
