"""Files that cannot be measured. Each is an error, a finding, or listed as skipped."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from pawlbot.code.change import Change
from pawlbot.code.facts import MODULE, Facts, Problem, Unit, Unread
from pawlbot.code.foreign import foreign_language
from pawlbot.code.language import source_language, title_of
from pawlbot.code.revision import Revision
from pawlbot.code.store import MAX_FILE_BYTES
from pawlbot.errors import PawlError
from pawlbot.gate.settings import is_checked, is_enforced, is_sized
from pawlbot.results.common import Skipped

_REASONS = {
    "syntax": "has a syntax error",
    "binary": "is a binary file",
    "link": "is a link, a submodule or a Git LFS pointer, which Pawl does not follow",
    "too-large": f"is over the limit of {MAX_FILE_BYTES >> 20} MB",
}
OVER_A_LIMIT = ("too-large", "too-deep")
_MOST_NAMED = 10


def refuse_newer_syntax(change: Change, revision: Revision, files: Mapping[str, Facts]) -> None:
    broken = [path for path, facts in files.items() if facts.problem == "syntax" and is_enforced(change, path)]
    for path, source in revision.sources(broken).items():
        if (language := revision.language_of(path)) and (problem := language.version_problem(source)):
            raise PawlError(f"`{path}` {problem}, or leave the file out with `gate.exclude`.")


def refuse_unmeasurable(change: Change) -> None:
    refuse_newer_syntax(change, change.head, change.facts.head)
    kept = {path: facts for path, facts in change.facts.base.items() if change.path_at_head(path) in change.head.tree}
    refuse_newer_syntax(change, change.base, kept)
    for path, facts in newly_broken(change):
        if facts.problem in OVER_A_LIMIT and is_enforced(change, path):
            raise PawlError(
                f"`{path}` {_reason(change, path, facts.problem)}. Split it, or leave it out with `gate.exclude` "
                "or by marking it `linguist-generated` on the base branch."
            )


def repaired_paths(change: Change) -> set[str]:
    """Files that parse now and did not at the base, where their debt is therefore unknown."""
    broken = [path for path, facts in change.facts.base.items() if facts.problem == "syntax"]
    return {change.path_at_head(path) for path in broken} & change.facts.head.keys()


def skipped_files(change: Change, files: Mapping[str, Facts]) -> Iterator[Skipped]:
    for path, facts in files.items():
        if change.kind(path) == "generated" and not is_checked(change, path):
            yield Skipped(name=path, reason="is marked `linguist-generated`")
        elif facts.problem and not change.excluded(path):
            yield Skipped(name=path, reason=_reason(change, path, facts.problem))
        elif path in change.machine_written and is_checked(change, path):
            yield Skipped(
                name=path, reason="is generated or a migration, so its size, complexity and copies don't count"
            )
        elif facts.unread and is_sized(change, path):
            yield Skipped(name=path, reason=_unread_parts(facts.unread))


def _unread_parts(unread: Sequence[Unread]) -> str:
    parts = [f"`{part.name}` (line {part.line})" if part.name else f"line {part.line}" for part in unread if part.line]
    more = f" and {len(parts) - _MOST_NAMED:,} more" if len(parts) > _MOST_NAMED else ""
    if parts:
        return f"is measured only in part, since Pawl cannot parse {', '.join(parts[:_MOST_NAMED])}{more}"
    return "may be measured only in part, since its braces don't pair up"


def skipped_languages(change: Change) -> Iterator[Skipped]:
    for file in change.files:
        path = file.head_path
        is_unknown = file.head and file.head.is_file and path not in change.facts.head
        if is_unknown and (name := foreign_language(path)) and not change.excluded(path):
            yield Skipped(name=path, reason=f"is in {name}, which Pawl does not read")


def skipped_unlisted(change: Change, revision: Revision) -> Iterator[Skipped]:
    """The baseline has no entries for a language until it is listed."""
    for key in sorted({source_language(path).key for path in revision.source_paths if is_checked(change, path)}):
        if key not in change.config.gate.languages:
            yield Skipped(name=f"{title_of(key)} files", reason=f'`gate.languages` does not list "{key}"')


def skipped_submodules(change: Change) -> Iterator[Skipped]:
    for file in change.files:
        if file.head and not file.head.is_file and file.head_path not in change.facts.head:
            yield Skipped(name=file.head_path, reason=_REASONS["link"])


def _reason(change: Change, path: str, problem: Problem) -> str:
    language = change.head.language_of(path) or change.base.language_of(path)
    return language.too_deep if language and problem == "too-deep" else _REASONS[problem]


def newly_broken(change: Change) -> Iterator[tuple[str, Facts]]:
    before = {change.path_at_head(path): facts for path, facts in change.facts.base.items()}
    for path, facts in change.facts.head.items():
        old = before.get(path)
        if facts.problem and is_checked(change, path) and not (old and old.problem == facts.problem):
            yield path, facts


def is_unmeasured_at_head(change: Change, base_path: str, label: str = MODULE) -> bool:
    """Whether a unit cannot be measured at the head, so that its debt must not be reported as fixed."""
    own = change.facts.head.get(change.path_at_head(base_path))
    return bool(own and own.problem) or any(facts.may_hide(label) for facts in change.partly_read.head.values())


def was_unread(change: Change, path: str, unit: Unit) -> bool:
    """Whether a unit of the head was, for the most part, in code that could not be parsed at the base."""
    hiding = [old for old, facts in change.partly_read.base.items() if facts.may_hide(unit.label)]
    if not hiding:
        return False
    before = Counter(line for source in change.base.sources(hiding).values() for line in _lines_of(source))
    own = Counter(_lines_of(change.head.sources([path])[path])[unit.line - 1 : unit.last_line])
    others = change.head.sources({path, *map(change.path_at_head, hiding)} & change.head.tree.keys())
    elsewhere = Counter(line for source in others.values() for line in _lines_of(source)) - own
    del own[""]
    return 2 * (own & (before - elsewhere)).total() > own.total()


def _lines_of(source: str) -> list[str]:
    return ["".join(line.split()) for line in source.split("\n")]
