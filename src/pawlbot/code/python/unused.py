"""What one file defines and never uses, and what in it cannot run. Other files are consulted when judging."""

import ast
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from vulture.noqa import NOQA_REGEXP
from vulture.reachability import Reachability

from pawlbot.code.facts import Grade, Import, Unit, Unused
from pawlbot.code.python.islands import islands_in
from pawlbot.code.python.outline import Outline, Scope

# Any other decorator may register what it wraps.
_INERT_DECORATORS = {
    *("staticmethod", "classmethod", "property", "cached_property", "cache", "lru_cache", "wraps", "final"),
    *("contextmanager", "asynccontextmanager", "dataclass", "total_ordering", "no_grad", "inference_mode"),
}
_INERT_BASES = {"object", "ABC", "Generic"}
# Names that frameworks and tools look up for themselves.
_CONVENTIONAL = {
    *("setup", "teardown", "setup_module", "teardown_module", "setup_function", "teardown_function", "load_tests"),
    *("setup_class", "teardown_class", "setup_method", "teardown_method", "setUpModule", "tearDownModule"),
    *("pytestmark", "collect_ignore", "collect_ignore_glob", "upgrade", "downgrade", "revision", "down_revision"),
    *("branch_labels", "depends_on", "urlpatterns", "app_name", "application", "create_app", "Command", "Migration"),
    *("Meta", "Config", "lambda_handler", "load_ipython_extension", "unload_ipython_extension"),
}
_CONVENTIONAL_PREFIXES = ("test", "Test", "pytest_", "_repr_", "_ipython_", "_jupyter_")
_READS_LOCALS = {"locals", "vars", "eval", "exec"}
_IMPORTED_FOR_EFFECT = {"readline", "rlcompleter", "this", "antigravity", "site"}
_SILENCING_CODES = ("V1", "V2", "F401", "F841", "ARG")
_CERTAINLY_UNREACHABLE = {"return", "raise", "break", "continue", "try"}
_NEVER_STOP = {ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr, ast.Assert, ast.Import, ast.ImportFrom}
_WORD = re.compile(r"[^\W\d]\w*")
# A quoted annotation, a `getattr` name or prefix, a `patch` target or an entry point. Prose is none of these.
_NAME_LIKE = re.compile(r"""[\w.:\[\](), |'"=%{}*\n-]{1,300}""")
_PROSE = re.compile(r"\w \w")
_DOCTEST = re.compile(r">>> (.*(?:\n[ \t]*\.\.\. .*)*)")
_TYPE_COMMENT = re.compile(r"# type: (.*)")


class UnusedFinder:
    def __init__(self, outline: Outline, units: Sequence[Unit], lines: list[str], spelled: set[str]) -> None:
        self.outline = outline
        self.lines = lines
        self.units = dict(zip(outline.scopes, units, strict=True))
        # What each scope reads, with the scopes inside it.
        self.loads = {scope: set(scope.loads) for scope in outline.scopes}
        for scope in reversed(outline.scopes):
            self.loads[scope].update(_augmented(scope))
            if scope.parent:
                # Calling itself keeps no function alive.
                itself = {scope.name} if scope.is_function else set()
                self.loads[scope.parent] |= self.loads[scope] - itself
        self.named = self.loads[outline.scopes[0]] | spelled
        self.uses = self.named | outline.attributes
        self.looks_itself_up = bool(self.uses & {"globals", "Fire", "getmembers"})
        self.islands = {name: group for group in self._dead_islands(spelled) for name in group}

    def _dead_islands(self, spelled: set[str]) -> Iterator[frozenset[str]]:
        """Those in which no function may be called from outside without being named."""
        for group in islands_in(self.outline):
            members = [scope for scope, unit in self.units.items() if scope.is_function and unit.short_name in group]
            if group.isdisjoint(spelled) and all(map(self._grade_if_unused, members)):
                yield group

    def find(self) -> Iterator[Unused]:
        yield from self._imports()
        yield from self._unreachable()
        for scope in self.outline.scopes:
            if scope.parent is None:
                yield from self._variables(scope)
                continue
            yield from self._definition(scope, scope.parent)
            if scope.is_class:
                yield from self._attributes(scope)
            elif not self.loads[scope] & _READS_LOCALS:
                yield from self._locals(scope)
                yield from self._parameters(scope)

    def _unused(self, name: str, scope: Scope, line: int, kind: str, grade: Grade, *also: int) -> Unused:
        label = f"{self.units[scope].label}.{name}" if scope.parent else name
        return Unused(name, label, line, kind, grade, any(_silences(self.lines[at - 1]) for at in (line, *also)))

    def _imports(self) -> Iterator[Unused]:
        if not (unused := self._unread_imports()):
            return
        first_lines = {alias.lineno: node.lineno for node in self.outline.nodes for alias in _aliases(node)}
        fixtures = {parameter.name for unit in self.units.values() for parameter in unit.parameters}
        for row in unused:
            grade: Grade = "doubtful" if _may_be_for_effect(row) or row.bound in fixtures else self._grade(private=True)
            yield self._unused(row.bound, self.outline.scopes[0], row.line, "import", grade, first_lines[row.line])

    def _unread_imports(self) -> list[Import]:
        unread = [row for row in self.outline.imports if row.bound not in self.named and not _is_meant_to_stay(row)]
        examples = _DOCTEST.findall("\n".join(self.lines)) if unread else ()
        in_doctests = set(_WORD.findall(" ".join(examples)))
        return [row for row in unread if row.bound not in in_doctests]

    def _unreachable(self) -> Iterator[Unused]:
        reports: list[dict[str, Any]] = []
        reachability = Reachability(report=lambda **report: reports.append(report))
        for node in (*reversed(self.outline.nodes), self.outline.scopes[0].node):
            if type(node) not in _NEVER_STOP:
                with suppress(TypeError):  # vulture evaluates literal conditions, and `{[]}` has no value
                    reachability.visit(node)
        owners = {node: scope for scope in self.outline.scopes for node in scope.nodes} if reports else {}
        for report in reversed(reports):
            node = report["first_node"]
            if node not in owners or _only_yields(node) or "redundant" in report["message"]:
                continue
            certain = report["name"] in _CERTAINLY_UNREACHABLE or report["message"].endswith("after 'if'")
            grade: Grade = "certain" if certain else "doubtful"
            yield self._unused("<unreachable>", owners[node], node.lineno, "unreachable", grade)

    def _definition(self, scope: Scope, parent: Scope) -> Iterator[Unused]:
        unit, name = self.units[scope], scope.node.name
        if (name not in self.uses or name in self.islands) and (grade := self._grade_if_unused(scope)):
            kind = "local" if parent.is_function else unit.kind
            found = self._unused(name, parent, unit.line, kind, grade, unit.first_line)
            yield found._replace(peers=" ".join(sorted(self.islands.get(name, frozenset()) - {name})))

    def _grade_if_unused(self, scope: Scope) -> Grade | None:
        registered = any(name.rpartition(".")[2] not in _INERT_DECORATORS for name in self.units[scope].decorators)
        if registered or _is_conventional(scope.node.name) or scope.parent is None:
            return None
        return self._definition_grade(scope, scope.parent)

    def _definition_grade(self, scope: Scope, parent: Scope) -> Grade | None:
        unit = self.units[scope]
        if parent.is_class:
            return self._member_grade(unit.short_name, parent)
        if parent.is_function and self.loads[parent] & _READS_LOCALS:
            return None
        grade = "certain" if parent.is_function else self._grade(private=unit.short_name.startswith("_"))
        inherits = scope.is_class and (_has_bases(unit) or scope.node.keywords)
        # A base may keep a register of its subclasses.
        return "doubtful" if inherits and (unit.local or grade == "public") else grade

    def _grade(self, *, private: bool) -> Grade:
        if self.looks_itself_up:
            return "doubtful"
        return "certain" if private else "public"

    def _member_grade(self, name: str, owner: Scope) -> Grade | None:
        """None for a member that probably serves the class's base."""
        unit = self.units[owner]
        if _has_bases(unit):
            is_interface = any(base.endswith("Protocol") for base in unit.bases)
            return "doubtful" if name.startswith("_") and not name.endswith("_") and not is_interface else None
        return "certain" if name.startswith("_") and "Mixin" not in unit.name else "doubtful"

    def _variables(self, module: Scope) -> Iterator[Unused]:
        for name, node in _assignments(module, self.uses).items():
            if not _is_conventional(name) and node.col_offset == 0:
                inert = name.startswith("_") and not isinstance(node.value, ast.Call)
                grade = self._grade(private=True) if inert else "doubtful"
                yield self._unused(name, module, node.lineno, "variable", grade)

    def _attributes(self, scope: Scope) -> Iterator[Unused]:
        unit = self.units[scope]
        # A base, a decorator or an outer class may read the attributes, as with enums, fields and options.
        if not (unit.bases or unit.decorators or scope.node.keywords or "." in unit.name):
            for name, node in _assignments(scope, self.uses).items():
                if not _is_conventional(name):
                    yield self._unused(name, scope, node.lineno, "attribute", "doubtful")

    def _locals(self, scope: Scope) -> Iterator[Unused]:
        if scope.stores <= self.loads[scope]:
            return
        declared = {name for node in scope.nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
        for name, node in _assignments(scope, self.loads[scope] | declared).items():
            if not name.startswith("_") and node.value is not None:
                # pandas, numexpr and quoted annotations read local names out of strings.
                quoted = len(name) > 1 and any(name in string for string in self.outline.strings)
                yield self._unused(name, scope, node.lineno, "local", "doubtful" if quoted else "certain")

    def _parameters(self, scope: Scope) -> Iterator[Unused]:
        unit, arguments = self.units[scope], scope.node.args
        is_method = unit.kind == "method"
        unread = [
            argument
            for argument in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)[is_method:]
            if argument.arg not in self.loads[scope] and not argument.arg.startswith("_")
        ]
        if unread and not self._signature_is_imposed(scope):
            for argument in unread:
                yield self._unused(argument.arg, scope, argument.lineno, "parameter", "doubtful", unit.line)

    def _signature_is_imposed(self, scope: Scope) -> bool:
        unit = self.units[scope]
        inherits = scope.parent is not None and bool(self.units[scope.parent].bases)
        is_stub = len(scope.nodes) <= 1 and all(map(_is_placeholder, scope.nodes))
        return inherits or is_stub or unit.local or bool(unit.decorators) or _is_conventional(unit.short_name)


def _assignments(scope: Scope, used: set[str]) -> dict[str, ast.Assign | ast.AnnAssign]:
    """The first plain assignment to each name that is not used. Unpacking and loops often must name what they drop."""
    found: dict[str, ast.Assign | ast.AnnAssign] = {}
    for node in scope.nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Name) and target.id not in used:
                    found.setdefault(target.id, node)
    return found


def _augmented(scope: Scope) -> Iterator[str]:
    """`items += more` may change an object that others hold, so it counts as reading `items`."""
    return (node.target.id for node in scope.nodes if type(node) is ast.AugAssign and type(node.target) is ast.Name)


def _is_meant_to_stay(row: Import) -> bool:
    """`import a as a` passes a name on, and an import in a `try` tests for a package."""
    return row.name == "*" or row.module == "__future__" or row.alias == (row.name or row.module) or row.optional


def _may_be_for_effect(row: Import) -> bool:
    package = row.module.partition(".")[0]
    is_inert = package in sys.stdlib_module_names and package not in _IMPORTED_FOR_EFFECT
    return not row.top_level or (row.name is None and row.alias is None and not is_inert)


def _aliases(node: ast.AST) -> list[ast.alias]:
    return node.names if isinstance(node, ast.Import | ast.ImportFrom) else []


def _has_bases(unit: Unit) -> bool:
    return any(base.rpartition(".")[2] not in _INERT_BASES for base in unit.bases)


def _is_conventional(name: str) -> bool:
    is_special = name.startswith("__") and name.endswith("__")
    return is_special or name == "_" or name in _CONVENTIONAL or name.startswith(_CONVENTIONAL_PREFIXES)


def _is_placeholder(node: ast.AST) -> bool:
    return isinstance(node, ast.Pass | ast.Raise) or isinstance(getattr(node, "value", None), ast.Constant)


def _only_yields(node: ast.AST) -> bool:
    """`return` and then `yield` is how an empty generator is written."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Yield | ast.YieldFrom)


def _silences(line: str) -> bool:
    found = NOQA_REGEXP.search(line)
    return bool(found) and (not found["codes"] or any(code in found["codes"].upper() for code in _SILENCING_CODES))


def spelled_names(outline: Outline, text: str) -> set[str]:
    """The names that a file spells in strings and type comments."""
    strings = [string for string in outline.strings if _NAME_LIKE.fullmatch(string) and not _PROSE.search(string)]
    return set(_WORD.findall(" ".join(strings + _TYPE_COMMENT.findall(text))))


def exported_names(outline: Outline) -> list[str] | None:
    """The strings that go into `__all__`, by `=`, `+=`, `extend` or `append`."""
    module = outline.scopes[0]
    if "__all__" not in module.stores:
        return None
    return [name for node in module.nodes for name in _strings_in(_added_to_all(node))]


def _added_to_all(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Assign(targets=[ast.Name(id="__all__")], value=value):
            return [value]
        case ast.AugAssign(target=ast.Name(id="__all__")) | ast.AnnAssign(target=ast.Name(id="__all__")):
            return [node.value] if node.value else []
        case ast.Expr(ast.Call(func=ast.Attribute(ast.Name(id="__all__"), "extend" | "append"), args=arguments)):
            return arguments
    return []


def _strings_in(expressions: list[ast.expr]) -> Iterator[str]:
    for expression in expressions:
        for node in ast.walk(expression):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield from node.value.split()
