"""What `pawl init` did."""

from typing import Literal

from pawlbot.results.common import Data, Result


class History(Data):
    """What the rules would have done to the default branch's recent merges."""

    judged: int
    not_judged: int  # Pawl could not judge these, as when a shallow clone cuts them off
    blocked: int  # by any rule
    blocked_by: dict[str, int]  # only the rules that blocked any, most first
    latest: dict[str, str]  # for each of those rules, the last merge that it blocked


class InitResult(Result):
    kind: Literal["init"] = "init"
    written: tuple[str, ...]
    kept: tuple[str, ...]  # already there, and left alone
    history: History
    next_steps: tuple[str, ...]
