"""`[review]`."""

from typing import Annotated

from annotated_types import Gt

from pawlbot.config.section import Loosens, Section


class ReviewConfig(Section):
    """How many production lines a change may touch: past `size-note` it gets a note, past `size-limit` it blocks."""

    size_note: Annotated[int, Gt(0), Loosens.RAISED] = 400
    """A larger change gets a note."""
    size_limit: Annotated[int, Gt(0), Loosens.RAISED] = 1000
    """A larger change blocks, unless it has the `size-exception` label."""
