"""Changes that raise a measurement without adding code."""

import re
from collections import Counter

from pawlbot.code.change import Change
from pawlbot.code.matching import Located, UnitPair
from pawlbot.code.revision import Revision

_MOSTLY = 0.8


def is_rewrapped(change: Change, base: Located, head: Located) -> bool:
    """Whether a unit has more lines only because they are broken differently."""
    if head.unit.kind != "module" and base.unit.fingerprint == head.unit.fingerprint:
        return True
    return len(head.body) <= len(base.body) and _letters(change.head, head) <= _letters(change.base, base)


def was_script(change: Change, pair: UnitPair) -> bool:
    """Whether a new function only wraps statements that stood outside any function in its file."""
    head = pair.head
    if pair.base or not head or head.unit.kind != "function":
        return False
    before = change.facts.base.get(change.former_paths.get(head.path, head.path))
    if not before or before.problem:
        return False
    after = change.facts.head[head.path]
    freed = before.definitions[0].complexity - after.definitions[0].complexity + 2  # one may go to a `__main__` guard
    lines = zip(before.statements, before.statement_lines, strict=True)
    loose = Counter(statement for statement, line in lines if before.unit_at(line).kind == "module")
    return head.unit.complexity <= freed and (loose & Counter(head.body)).total() >= _MOSTLY * len(head.body)


def _letters(revision: Revision, located: Located) -> int:
    """Formatters add and remove only spaces and punctuation."""
    lines = revision.sources([located.path])[located.path].split("\n")
    return len(re.sub(r"\W+", "", "".join(lines[located.unit.line - 1 : located.unit.last_line])))
