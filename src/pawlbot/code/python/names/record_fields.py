"""The constructors that Python writes for dataclasses and named tuples."""

import ast
from collections.abc import Iterator

from pawlbot.code.facts import Parameter
from pawlbot.code.python.names.bindings import Binding
from pawlbot.code.python.source import parse_python
from pawlbot.code.python.syntax import last_name, names_in, source_of

_FIELD_OPTIONS = frozenset(("default", "default_factory", "repr", "hash", "compare", "metadata"))


def is_record(binding: Binding) -> bool:
    is_tuple = [base.parts[-1] for base in binding.targets] == ["NamedTuple"] and not binding.decorators
    return binding.kind == "class" and (is_tuple or binding.decorators == ("dataclass",))


def class_source(source: str, binding: Binding) -> str:
    first, last = binding.span
    return "\n".join(source.split("\n")[first - 1 : last])


def own_fields(source: str, binding: Binding) -> list[Parameter] | None:
    """A class's fields, without inherited ones. None when it does something that makes them uncertain."""
    try:
        [node] = parse_python(class_source(source, binding)).body
    except (SyntaxError, ValueError):  # an indented class
        return None
    if not isinstance(node, ast.ClassDef) or "pydantic" in source:
        return None
    options = {k.arg: ast.unparse(k.value) for call in node.decorator_list for k in getattr(call, "keywords", ())}
    is_unusual = None in options or "init" in options or options.get("kw_only", "True") not in ("True", "False")
    if is_unusual or not all(map(_is_plain, node.body)):
        return None
    return list(_fields(node, keyword_only=options.get("kw_only") == "True"))


def inheriting(inherited: list[Parameter] | None, own: list[Parameter] | None) -> list[Parameter] | None:
    if inherited is None or own is None:
        return None
    defaults = {field.name: field.default for field in inherited}  # which a bare annotation keeps
    return inherited + [field._replace(default=field.default or defaults.get(field.name)) for field in own]


def constructor(fields: list[Parameter]) -> tuple[Parameter, ...]:
    """The parameters for these fields, inherited ones first. A field that is declared again keeps its place."""
    latest = {field.name: field for field in fields}.values()
    return Parameter("self", "positional", None), *sorted(latest, key=lambda field: field.kind == "keyword-only")


def _is_plain(statement: ast.stmt) -> bool:
    match statement:
        case ast.AnnAssign(value=ast.Call() as call):
            return last_name(call) != "field" or _FIELD_OPTIONS.issuperset(keyword.arg for keyword in call.keywords)
        case ast.If() | ast.Try() | ast.With() | ast.For():
            return False
    return True


def _fields(node: ast.ClassDef, *, keyword_only: bool) -> Iterator[Parameter]:
    assigned = {name for statement in node.body for name in _assigned_by(statement)}
    for statement in (statement for statement in node.body if isinstance(statement, ast.AnnAssign)):
        name, annotation = ast.unparse(statement.target), ast.unparse(statement.annotation)
        if annotation.endswith("KW_ONLY"):
            keyword_only = True
        elif "ClassVar" not in annotation:
            default = "…" if name in assigned else _default(statement.value)
            yield Parameter(name, "keyword-only" if keyword_only else "positional", default)


def _assigned_by(statement: ast.stmt) -> list[str]:
    """A later assignment gives a field a default, and so does a property."""
    if isinstance(statement, ast.Assign):
        return [name.id for target in statement.targets for name in names_in(target)]
    return [getattr(statement, "name", "")]


def _default(value: ast.expr | None) -> str | None:
    if isinstance(value, ast.Call) and last_name(value) == "field":
        given = (keyword.value for keyword in value.keywords if keyword.arg in ("default", "default_factory"))
        value = next(given, None)
    return source_of(value)
