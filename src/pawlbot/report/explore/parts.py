"""How the reports of rounds and ledgers show launches, gains and failures."""

import shlex
from collections.abc import Mapping, Sequence

from pawlbot.report.document import Code, Folded, Line, Listing, Paragraph, Span, joined, prose
from pawlbot.report.measurements import percent, percent_range
from pawlbot.results.explore import Edit, Gain, LaunchRecord
from pawlbot.results.failure import Failure

_MOST_NAMES = 20


def interval_text(gain: Gain | None) -> str:
    if not gain or not gain.interval:
        return ""
    low, high = gain.interval
    return "every run alike" if gain.constant and low == high else percent_range(gain.interval)


def gain_text(gain: Gain | None) -> str:
    if gain is None:
        return ""
    return percent(gain.value) + (f" ({interval_text(gain)})" if gain.interval else "")


def edit_line(edit: Edit) -> Line:
    words = [*_assignments(edit.env), *map(shlex.quote, edit.args)]
    if gone := [*edit.remove, *edit.unset]:
        words += ["without", *map(shlex.quote, gone)]
    return Code(" ".join(words)) if words else ""


def launch_listing(launch: LaunchRecord, command: str = "") -> Listing:
    """Lines to paste into a shell: the variables, then the command, or without one its arguments."""
    lines = [
        *(f"export {assignment}" for assignment in _assignments(launch.env)),
        *(f"unset {shlex.quote(name)}" for name, value in launch.env.items() if value is None),
        command or shlex.join(launch.args),
    ]
    return Listing("\n".join(filter(None, lines)) or "# no flags and no variables")


def failure_block(name: str, failure: Failure) -> Folded:
    place = ("Log: ", Code(failure.log), ". Its workspace, now removed, was ", Code(failure.workspace), ".")
    return Folded(
        (Code(name), f": {failure.error} at stage {failure.stage}"),
        [Paragraph(prose(failure.message)), Listing(failure.excerpt), *([Paragraph(place)] if failure.log else [])],
    )


def names_line(names: Sequence[str]) -> tuple[Span, ...]:
    shown = joined(map(Code, names[:_MOST_NAMES]), ", ")
    return (*shown, f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else "")


def _assignments(env: Mapping[str, str | None]) -> list[str]:
    return [f"{shlex.quote(name)}={shlex.quote(value)}" for name, value in env.items() if value is not None]
