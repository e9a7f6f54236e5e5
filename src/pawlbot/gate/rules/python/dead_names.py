"""Which of some files' unused names are dead at one revision, and how sure that is."""

import re
from collections.abc import Iterator, Sequence
from posixpath import dirname, join
from typing import Literal, NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.facts import Facts, Unused
from pawlbot.code.python.language import modules_of
from pawlbot.code.python.source import stem_of
from pawlbot.gate.rules.python.closed_groups import closed_group
from pawlbot.gate.rules.python.usage import Suspect, Usage
from pawlbot.gate.settings import is_checked

LOCAL_KINDS = ("local", "parameter", "unreachable")  # no other file can use these
_GATHERERS = ("__init__.py", "conftest.py", "compat.py")  # import names for others to find
_SETTINGS = re.compile(r"(\b|_)(conf|settings)(\.py$|/)")  # a framework reads every name in these
# Tools call the public functions of these by name: gunicorn, torch.hub, doit, Fabric, asv and the like.
_HOOK_FILES = re.compile(r"(\b|_)(conf|hubconf|dodo|fabfile|hooks?|gunicorn\w*|registry)\.py$|(^|/)asv_bench(marks?)?/")
_LINTER_SETTINGS = (
    ".flake8",
    "setup.cfg",
    "tox.ini",
    "pyproject.toml",
    "ruff.toml",
    ".ruff.toml",
    ".pre-commit-config.yaml",
)
_IGNORES_UNUSED_IMPORTS = re.compile(r"""(?<![\w-])(?:--)?(?:extend-)?ignore *= *\[?(?:[\s,"']|[A-Z]+\d*+\b)*?F401\b""")
_SHORTEST_PREFIX = 4
_SMALLEST_CATALOGUE = 3


class Dead(NamedTuple):
    """`likely` is dead unless a framework calls it, and becomes certain when a change removes its last use."""

    path: str
    item: Unused
    facts: Facts
    certainty: Literal["certain", "likely", "doubtful", "tests"]


def suspects_in(change: Change, files: dict[str, Facts]) -> Iterator[Suspect]:
    for path, facts in files.items():
        ignored = {"import"} if path.endswith(_GATHERERS) else set()
        is_test = change.kind(path) == "test"
        if _SETTINGS.search(path):
            ignored |= {"variable", "import"}
        if facts.unused and is_checked(change, path):
            items = (item for item in facts.unused if item.kind not in ignored)
            yield from (
                Suspect(path, item, facts) for item in items if not (is_test and _may_be_collected(item, facts))
            )


def _may_be_collected(item: Unused, facts: Facts) -> bool:
    """Whether a test runner may find it: a class, a fixture or, with pytest-describe, a nested function."""
    is_nested_definition = item.kind == "local" and facts.unit_at(item.line).label == item.label
    return item.grade == "doubtful" or (is_nested_definition and not item.label.lower().startswith("test"))


def find_dead(usage: Usage, suspects: Sequence[Suspect]) -> list[Dead]:
    imports = [one for one in suspects if one.item.kind == "import"]
    shared = [one for one in suspects if one.item.kind not in (*LOCAL_KINDS, "import")]
    local = [Dead(*one, _own_certainty(one.item)) for one in suspects if one.item.kind in LOCAL_KINDS]
    found = [*local, *_dead_imports(usage, imports), *_dead_definitions(usage, shared)]
    return [_in_its_place(usage.change, dead) for dead in found]


def _in_its_place(change: Change, dead: Dead) -> Dead:
    """An example may name what it only shows, and a benchmark may keep an alternative at hand."""
    is_excused = dead.certainty in ("certain", "likely") and change.is_standalone(dead.path)
    return dead._replace(certainty="doubtful") if is_excused else dead


def _dead_imports(usage: Usage, suspects: Sequence[Suspect]) -> Iterator[Dead]:
    reexported = usage.reexported({(one.path, one.item.name) for one in suspects})
    dead = [one for one in suspects if (one.path, one.item.name) not in reexported]
    are_tolerated = bool(dead) and _tolerates_unused_imports(usage.change)
    return (Dead(*one, "doubtful" if are_tolerated else _import_certainty(usage, one)) for one in dead)


def _tolerates_unused_imports(change: Change) -> bool:
    """Whether the trusted commit tells its own linter to ignore them everywhere."""
    settings = change.at(change.comparison.policy).sources(_LINTER_SETTINGS).values()
    return any(_IGNORES_UNUSED_IMPORTS.search(re.sub(r"#.*", "", text)) for text in settings)


def _dead_definitions(usage: Usage, suspects: Sequence[Suspect]) -> Iterator[Dead]:
    uses = usage.of({name for one in suspects for name in one.item.names})
    _look_ahead(usage, [one for one in suspects if uses[one.item.name] == "none"])
    for one in suspects:
        users = {uses[name] for name in one.item.names}
        if users == {"none"}:
            yield Dead(*one, _certainty_in_file(usage, one))
        elif "production" not in users and usage.change.kind(one.path) != "test":
            yield Dead(*one, "tests")
        elif one.item.kind == "function":
            yield from _dead_in_group(usage, one.item.name)


def _look_ahead(usage: Usage, unused: Sequence[Suspect]) -> None:
    """Finds in one search the words that will tell how certain these are."""
    prefixes = {prefix for one in unused for name in one.item.names for prefix in _prefixes(name)}
    public = {one.path: one.facts for one in unused if one.item.grade == "public"}
    usage.look_up(prefixes.union(map(stem_of, public), *map(_spare_definitions, public.values())))
    usage.of(prefixes)


def _dead_in_group(usage: Usage, name: str) -> Iterator[Dead]:
    if not (group := closed_group(usage, name)):
        return
    (path, item, facts), *others = group
    is_dispatched = any(_may_be_dispatched(usage, one.item) for one in group)
    peers = " ".join(sorted(one.item.name for one in others))
    yield Dead(path, item._replace(peers=peers), facts, "doubtful" if is_dispatched else _group_certainty(usage, group))


def _may_be_dispatched(usage: Usage, item: Unused) -> bool:
    return any(
        use != "none" for use in usage.of({prefix for name in item.names for prefix in _prefixes(name)}).values()
    )


def _certainty_in_file(usage: Usage, suspect: Suspect) -> Literal["certain", "likely", "doubtful"]:
    if _may_be_dispatched(usage, suspect.item):
        return "doubtful"
    peers = [item for item in suspect.facts.unused if item.peers and item.name in suspect.item.peers.split()]
    return _group_certainty(usage, [suspect, *(suspect._replace(item=item) for item in peers)])


def _group_certainty(usage: Usage, group: Sequence[Suspect]) -> Literal["certain", "likely", "doubtful"]:
    """Of the first. Functions that call each other are as alive as the most alive of them."""
    each = {_shared_certainty(usage, one, {member.path for member in group}) for one in group}
    if "doubtful" in each or any(one.item.noqa for one in group[1:]):
        return "doubtful"
    return "likely" if "likely" in each else "certain"


def _own_certainty(item: Unused) -> Literal["certain", "doubtful"]:
    return "certain" if item.grade == "certain" else "doubtful"


def _import_certainty(usage: Usage, suspect: Suspect) -> Literal["certain", "doubtful"]:
    """An import of a module, such as `from . import signals`, may be there for its side effects."""
    path, item, facts = suspect
    modules = modules_of(usage.revision)
    rows = [row for row in facts.imports if row.line == item.line and row.bound == item.name]
    names_a_module = any(modules.target_of(path, row) != modules.source_of(path, row) for row in rows)
    return "doubtful" if names_a_module else _own_certainty(item)


def _shared_certainty(usage: Usage, suspect: Suspect, own_files: set[str]) -> Literal["certain", "likely", "doubtful"]:
    path, item, facts = suspect
    if item.grade == "certain":
        return "certain"
    mentions = [other for other in usage.mentions[item.name] if other not in own_files]
    is_documented = any(usage.change.kind(other) == "docs" for other in mentions)
    if is_documented or item.kind in ("variable", "attribute") or usage.change.kind(path) != "production":
        return "doubtful"
    if _may_be_api(usage, path, facts, item):
        return "doubtful"
    return (
        "certain" if item.grade == "public" and not mentions and not _is_called_into(usage, path, facts) else "likely"
    )


def _is_called_into(usage: Usage, path: str, facts: Facts) -> bool:
    return bool(_HOOK_FILES.search(path)) or (_is_distributed(usage, path) and _is_catalogue(usage, path, facts))


def _is_catalogue(usage: Usage, path: str, facts: Facts) -> bool:
    """Whether the repository uses few of a module's public definitions, which are then for its users to pick from."""
    public, spare = _public_definitions(facts), _spare_definitions(facts)
    usage.look_up(spare)
    named = {
        name for name in spare for other in usage.mentions[name] if other != path and usage.change.is_production(other)
    }
    return facts.exports is None and len(spare - named) >= max(_SMALLEST_CATALOGUE, len(public) / 2)


def _public_definitions(facts: Facts) -> set[str]:
    return {unit.name for unit in facts.units if "." not in unit.name and not unit.name.startswith("_")}


def _spare_definitions(facts: Facts) -> set[str]:
    return {item.label for item in facts.unused if not item.peers} & _public_definitions(facts)


def _may_be_api(usage: Usage, path: str, facts: Facts, item: Unused) -> bool:
    """A library offers its classes' methods, and every name of a module that it publishes as a whole."""
    if item.name.startswith("_") or not _is_distributed(usage, path):
        return False
    return item.label != item.name or (facts.exports is None and _is_published(usage, path))


def _is_published(usage: Usage, path: str) -> bool:
    """Whether a module is a package's front, is star-imported into one, or has its page generated."""
    if path.endswith("__init__.py"):
        return True
    revision, stem = usage.revision, stem_of(path)
    usage.look_up([stem])
    others = [other for other in usage.mentions[stem] if other.endswith(("__init__.py", ".rst", ".md"))]
    name = re.escape(modules_of(revision).name_of(path))
    # Three patterns, since one that opens with a literal is searched many times faster.
    starred = rf"{re.escape(stem)}(?<=\b{re.escape(stem)}) +import +\*"
    patterns = (starred, rf"automodule:: +{name}\s", rf"::: +{name}\s")
    return any(re.search(pattern, source) for _, source in revision.each_source(others) for pattern in patterns)


def _is_distributed(usage: Usage, path: str) -> bool:
    """Whether a file is part of a library, whose public names have users that the repository does not show."""
    revision = usage.revision
    root = modules_of(revision).root_of(path)
    in_package = root != dirname(path)
    projects = {root, dirname(root)} if in_package or root.endswith("src") else {root}
    return any(
        join(folder, "setup.py") in revision.tree or "backend" in revision.words.get(join(folder, "pyproject.toml"), "")
        for folder in projects
    )


def _prefixes(name: str) -> Iterator[str]:
    """`visit_` for `visit_call`, which `getattr(self, "visit_" + kind)` would reach.

    Before a class's name the underscore may be added elsewhere, so `visit_Call` also has `visit`.
    """
    for end in range(_SHORTEST_PREFIX, len(name)):
        if name[end - 1] == "_":
            yield name[:end]
            if name[end].isupper() and not name.isupper():
                yield name[: end - 1]
