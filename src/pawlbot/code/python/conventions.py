"""Python's answers to what the review asks of a language."""

import ast
import builtins
import keyword
import re
import sys
from collections.abc import Collection, Iterator
from functools import cached_property
from posixpath import dirname

from pawlbot.code.conventions import Conventions, Setting
from pawlbot.code.facts import Signature, Unit
from pawlbot.code.matching import Located
from pawlbot.code.python.language import modules_of
from pawlbot.code.python.modules import folders_of, module_of, short_name_of
from pawlbot.code.python.names.bindings import HERE, ModuleInterface, Reference
from pawlbot.code.python.names.signature import accepts_all_calls_of, show
from pawlbot.code.python.names.symbols import Gap, Symbols
from pawlbot.code.python.source import parse_python
from pawlbot.code.python.syntax import dotted, last_name, source_of, string_of

_BUILTIN = frozenset((*dir(builtins), *keyword.kwlist, *sys.stdlib_module_names))
_TOUCHES_SETTINGS = re.compile(rb"[\"'](?:--?\w|[A-Z][A-Z0-9_]++[\"'])|default|environ|getenv")
_DECLARES_SETTINGS = ("add_argument", "option(", "Option(", "environ", "getenv", "envvar")
_DECLARES_FLAG = ("add_argument", "add_option", "addoption", "option", "Option")
_READS_VARIABLE = (("environ", "get"), ("environ", "pop"), ("environ", "setdefault"))
_SKIPS = frozenset(("skip", "skipif", "skipIf", "skipUnless", "skipTest", "SkipTest", "xfail", "expectedFailure"))
_ASSERTION = re.compile(r"^[^#\n]*?(?:assert|raises|warns|fail\(|check|verify|expect)", re.MULTILINE | re.IGNORECASE)
_SKIPS_FILE = re.compile(rb"^(?:pytestmark\b[^\n]*\.skip\b|pytest\.skip\()", re.MULTILINE)


class PythonConventions(Conventions):
    comment_signs = ("#",)
    knows_tests = True

    def module_name(self, path: str) -> str:
        return short_name_of(path)

    def is_builtin(self, name: str) -> bool:
        return name in _BUILTIN

    def is_own_root(self, name: str) -> bool:
        sides = (self.change.head, self.change.base)
        return name in ("self", "cls") or any(modules_of(side).find(name) for side in sides)

    def lacks_member(self, path: str, name: str) -> bool:
        sides = [(outline, side.source(path)) for side in (self._base, self._head) if (outline := side.outline(path))]
        return bool(sides) and not any(_may_have(outline, source, name) for outline, source in sides)

    def is_public(self, function: Located) -> bool:
        parts = function.unit.name.split(".")
        if any(map(_is_private, parts)) or any(name.endswith("overload") for name in function.unit.decorators):
            return False
        exports = self.change.base.facts([function.path])[function.path].exports
        if exports is not None:
            return parts[0] in exports
        if not any(map(_is_private, module_of(function.path).split("/"))):
            return True
        # A private module's name is public if an `__init__.py` re-exports it.
        return any(path.endswith("__init__.py") for path in self.change.head.mentioning(parts[:1]).get(parts[0], ()))

    def is_api(self, unit: Located) -> bool:
        """It is in a package's top folder, in its module's `__all__`, or named by an `__init__.py` above it."""
        base = self.change.base
        fronts = [path for folder in folders_of([unit.path]) if (path := f"{folder}/__init__.py") in base.tree]
        if not (fronts and self.is_public(unit)):
            return False
        if fronts == [f"{dirname(unit.path)}/__init__.py"] or self.change.facts.base[unit.path].exports is not None:
            return True
        name = unit.unit.name.partition(".")[0]
        return any(name in facts.names for facts in base.facts(fronts).values())

    def certainly_gone(self, functions: Collection[Located]) -> set[tuple[str, str]]:
        self._head.load({function.path for function in functions})
        return {function.place for function in functions if self._is_gone(function)}

    def show(self, parameters: Signature) -> str:
        return show(parameters)

    def breaks_calls(self, old: Signature, new: Signature) -> bool:
        return not accepts_all_calls_of(new, old)

    def values_differ(self, old: str, new: str) -> bool:
        """Only literals are compared, and `None` may stand for an empty container."""
        try:
            before, after = ast.literal_eval(old), ast.literal_eval(new)
        except (ValueError, SyntaxError, TypeError):
            return False
        return bool(before != after and not (after is None and before in ([], {}, ())))

    def may_touch_settings(self, changed_lines: bytes) -> bool:
        return bool(_TOUCHES_SETTINGS.search(changed_lines))

    def settings_in(self, source: str) -> Iterator[Setting]:
        if not any(sign in source for sign in _DECLARES_SETTINGS):
            return
        for node in ast.walk(parse_python(source)):
            match node:
                case ast.Call():
                    yield from _settings_of_call(node)
                case ast.Subscript(value=owner, slice=key, ctx=ast.Load()) | ast.Compare(left=key, comparators=[owner]):
                    if last_name(owner) == "environ" and string_of(key):
                        yield Setting("variable", string_of(key), node.lineno)

    def is_test_case(self, unit: Unit) -> bool:
        return unit.short_name.lower().startswith("test") and not unit.local

    def is_skipped(self, test: Unit) -> bool:
        calls = () if test.kind == "class" else test.calls
        return not _SKIPS.isdisjoint(name.rpartition(".")[2] for name in (*test.decorators, *calls))

    def skips_file(self, lines: bytes) -> bool:
        return bool(_SKIPS_FILE.search(lines))

    def asserts(self, code: str) -> bool:
        return bool(_ASSERTION.search(re.sub(r'(?s)""".*?"""|assert (?:True|1)\b', "", code)))

    def _is_gone(self, function: Located) -> bool:
        """Whether no alias, import or base class still offers it. The methods of a renamed class are not gone."""
        *owners, name = function.unit.name.split(".")
        if function.path not in self.change.head.tree:
            is_compiled_now = f"{module_of(function.path)}.pyx" in self.change.head.tree
            return not (owners or is_compiled_now or self.change.head.defining([name])[name])
        owner = self._head.resolve(Reference(HERE, tuple(owners)), function.path)
        found = self._head.resolve(Reference(HERE, (*owners, name)), function.path)
        return found is Gap.ABSENT and owner is not Gap.ABSENT and not name.startswith("__")

    @cached_property
    def _base(self) -> Symbols:
        return Symbols(self.change.base)

    @cached_property
    def _head(self) -> Symbols:
        return Symbols(self.change.head)


def _is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def _may_have(outline: ModuleInterface, source: str, name: str) -> bool:
    return name in source or bool(outline.stars) or outline.is_open or "__getattr__" in source


def _settings_of_call(call: ast.Call) -> Iterator[Setting]:
    if last_name(call) in _DECLARES_FLAG:
        flags = "/".join(map(string_of, call.args)).split("/")  # click writes `--on/--off`
        default = source_of(_keyword(call, "default"))
        yield from (Setting("flag", flag, call.lineno, default) for flag in flags if flag.startswith("-"))
        if variable := string_of(_keyword(call, "envvar")):
            yield Setting("variable", variable, call.lineno)
    elif last_name(call) == "getenv" or dotted(call.func)[-2:] in _READS_VARIABLE:
        name, fallback, *_ = *call.args, _keyword(call, "default"), None
        if string_of(name):
            yield Setting("variable", string_of(name), call.lineno, source_of(fallback))


def _keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)
