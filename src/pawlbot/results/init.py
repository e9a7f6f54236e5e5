"""What `pawl init` did."""

from typing import Literal

from pawlbot.results.common import Data, Result

ONE_IN = 5  # fitting aims for at most one merge in this many to fail
KERNEL_METRICS = ("cyclomatic-complexity", "cognitive-complexity", "function-lines", "nested-blocks")


class History(Data):
    """What the rules would have done to the default branch's recent merges."""

    judged: int
    not_judged: int  # Pawl could not judge these, as when a shallow clone cuts them off
    blocked: int  # by any rule
    blocked_by: dict[str, int]  # only the rules that blocked any, most first
    latest: dict[str, str]  # for each of those rules, the last merge that it blocked


class FittedLimit(Data):
    rule: str
    limit: int
    default: int


class InitResult(Result):
    kind: Literal["init"] = "init"
    written: tuple[str, ...]
    kept: tuple[str, ...]  # already there, and left alone
    history: History
    fitted: tuple[FittedLimit, ...] = ()  # the limits that were loosened. `history` is under these
    spared_kernels: tuple[str, ...] = ()  # the decorators of those whose `KERNEL_METRICS` were made notes
    kernel_override: str = ""  # what would do the same for the kernels that still fail a limit in `history`
    languages: tuple[str, ...] = ()  # those whose findings block
    to_add: str = ""  # to the settings, for the languages that were found and are not listed
    next_steps: tuple[str, ...]
