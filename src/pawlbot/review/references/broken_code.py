"""The rules for Python that certainly fails when it runs. Other languages have a compiler to report such faults."""

from collections.abc import Iterator, Mapping

from pawlbot.code.change import Change
from pawlbot.code.python.modules import short_name_of
from pawlbot.code.python.names.breakage import Breakage
from pawlbot.code.python.names.file_faults import FileFault
from pawlbot.code.python.source import is_python
from pawlbot.results.review import FoundIn, ReviewFinding
from pawlbot.review.context import Review
from pawlbot.review.findings import Location, Wording, finding
from pawlbot.review.references.new_faults import Fault, FaultFinder
from pawlbot.review.references.stale_mentions import stale_docs, stale_methods

_RAISES = "That line raises when it runs."
_CONSEQUENCES = {
    "import": ("imports", "The import fails, and with it everything that needs this file."),
    "name": ("uses", _RAISES),
    "patch": ("patches", "The patch raises when the test runs."),
    "entry point": ("has an entry point for", "The installed command or plugin fails to start."),
}
_UNDEFINED = {
    "undefined": Wording(
        "uses `{}`, which is not defined there.", _RAISES, "define or import it, or correct the name."
    ),
    "unassigned": Wording(
        "reads the local variable `{}` before it is assigned.", _RAISES, "assign it first, or declare it `global`."
    ),
    "exported": Wording(
        "lists `{}` in `__all__`, but does not define it.", "`import *` raises.", "define it, or take it off the list."
    ),
}


def findings(review: Review) -> Iterator[ReviewFinding]:
    change = review.change
    finder = FaultFinder(change)
    found: list[tuple[Fault, FoundIn]] = [(fault, "head") for fault in finder.at_head()]
    if review.merge:
        found += ((fault, "merge") for fault in finder.once_merged(review.merge))
    whereabouts = _whereabouts(change) if found else {}
    alike: dict[tuple[str, str], list[ReviewFinding]] = {}
    for fault, tree in found:
        alike.setdefault((fault.path, fault.subject), []).append(_finding(fault, tree, whereabouts))
    yield from (each for group in alike.values() for each in group if each.rule == group[0].rule)
    yield from stale_docs(change, finder.users)
    yield from (note for note in stale_methods(change.head, finder.watched) if (note.path, note.subject) not in alike)


def _finding(fault: Fault, tree: FoundIn, whereabouts: Mapping[str, str]) -> ReviewFinding:
    rule, (problem, impact, action) = _in_file(fault) if isinstance(fault, FileFault) else _of_use(fault, whereabouts)
    if tree == "merge":
        wording = Wording(
            f"Once merged with the base, this file {problem}", impact, f"Merge the base branch, then {action}"
        )
    else:
        wording = Wording(f"This file {problem}", impact, action[0].upper() + action[1:])
    line = fault.line if isinstance(fault, FileFault) else fault.use.line
    return finding(rule, fault.subject, Location(fault.path, line, tree), wording, blocking=True)


def _in_file(fault: FileFault) -> tuple[str, Wording]:
    if fault.kind == "replaced":
        return "replaced-definition", Wording(
            f"binds `{fault.subject}` again, which replaces the one on line {fault.earlier_line}.",
            "The first can never run.",
            "rename one of them, or delete the one that is not meant.",
        )
    wording = _UNDEFINED[fault.kind]
    return "undefined-name", wording._replace(problem=wording.problem.format(fault.subject))


def _of_use(broken: Breakage, whereabouts: Mapping[str, str]) -> tuple[str, Wording]:
    use, name = broken.use, broken.subject
    went = whereabouts.get(name, "")
    if broken.misfit:
        verb = "launches" if use.kind == "launch" else "calls"
        return "signature", Wording(
            f"{verb} `{name}{broken.signature}` in a way that does not fit: {broken.misfit}.",
            "The call raises an error.",
            "update the call, or make the signature accept it.",
        )
    if use.receiver:
        owner = use.reference.up_to(-1)
        return "undefined-name", Wording(
            f"calls `super().{name}()` in `{owner}`, but no base class defines it."
            if use.receiver == "super"
            else f"calls `.{name}()` on `{owner}`, but no class involved defines it.",
            _RAISES,
            f"update the call{went or ', or define the method'}.",
        )
    verb, impact = _CONSEQUENCES[use.kind]
    name = broken.missing_prefix or name
    if broken.was_there:
        problem = f"{verb} `{use.reference}`, but `{name}` is no longer there."
        return "stale-reference", Wording(problem, impact, f"update the reference{went or ', or keep the name'}.")
    rule = "broken-import" if use.kind in ("import", "entry point") else "undefined-name"
    problem = f"{verb} `{use.reference}`, but there is no `{name}` there."
    return rule, Wording(problem, impact, f"correct the reference{went or ', or add what it names'}.")


def _whereabouts(change: Change) -> dict[str, str]:
    """For each name that was moved or renamed, the words that say where it went."""
    modules = {short_name_of(old): f": the module is now `{new}`" for old, new in change.renames.items()}
    return modules | {
        pair.base.unit.short_name: f": it is now `{pair.head.unit.name}` in `{pair.head.path}`"
        for pair in change.pairs
        if pair.base and pair.head and is_python(pair.base.path) and (pair.moved or pair.renamed)
    }
