"""What can be wrong with a name in a description, whether of a file or a symbol."""

from typing import NamedTuple

from pawlbot.review.name_claims import NameClaim


class Fault(NamedTuple):
    claim: NameClaim
    problem: str
    is_certain: bool
    nearest: str | None = None


def names_nothing(claim: NameClaim, is_certain: bool, nearest: str | None) -> Fault:
    problem = f"The description names `{claim.name}`, which exists neither at the base nor at the head."
    if claim.stance == "adds":
        problem = f"The description says that the change adds `{claim.name}`, but the head has no such thing."
    return Fault(claim, problem, is_certain, nearest)


def removed_not_added(claim: NameClaim) -> Fault:
    problem = f"The description says that the change adds `{claim.name}`, but the change removes it."
    return Fault(claim, problem, claim.formatted)
