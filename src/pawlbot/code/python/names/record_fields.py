"""The fields of dataclasses, attrs classes and named tuples, from which their constructors are written."""

import ast
import re
from collections.abc import Callable, Iterator

from pawlbot.code.facts import Parameter
from pawlbot.code.python.names.bindings import Binding, Reference
from pawlbot.code.python.syntax import last_name, source_of

_MAKES_RECORD = re.compile(r"dataclasses\.dataclass|attrs?\.(define|frozen|mutable|dataclass)")
_MAKES_FIELD = re.compile(r"dataclasses\.field|attrs?\.(field|ib|attrib)")
_TUPLES = (["typing.NamedTuple"], ["typing_extensions.NamedTuple"])
_DEFAULTS = ("default", "default_factory", "factory")
# Unlike dataclasses, attrs renames private fields, takes defaults from methods, and reorders what is inherited.
_UNUSUAL_ATTRS = re.compile(
    r"\n    _\w*:|\.default\b|alias=|auto_attribs|these=|field_transformer|\n    \w+ = [\w.]*(field|ib)\("
)
_Naming = Callable[[ast.expr], Reference]


class _UncertainFieldsError(Exception):
    """The class does something that its text does not settle."""


def makes_record(decorator: Reference) -> bool:
    return bool(_MAKES_RECORD.fullmatch(str(decorator)))


def with_fields(binding: Binding, node: ast.ClassDef, name_of: _Naming) -> Binding:
    """The class with its own fields as its signature, if it is a record."""
    maker = next((decorator for decorator in node.decorator_list if makes_record(name_of(decorator))), None)
    if not maker and [str(base) for base in binding.targets if base.last != "Generic"] not in _TUPLES:
        return binding
    try:
        _refuse_unusual(node, maker, name_of)
        fields = dict(_fields(node, name_of, keyword_only=_flag(maker, "kw_only", default=False)))
    except _UncertainFieldsError:
        return binding._replace(traits=(*binding.traits, "odd record"))
    omitted = tuple(field.name for field, is_passed in fields.items() if not is_passed)
    return binding._replace(signature=tuple(fields), omitted=omitted, traits=(*binding.traits, "record"))


def _refuse_unusual(node: ast.ClassDef, maker: ast.expr | None, name_of: _Naming) -> None:
    is_conditional = any(isinstance(statement, ast.If | ast.Try | ast.With | ast.For) for statement in node.body)
    is_attrs = maker and str(name_of(maker)).startswith("attr")
    is_unusual_attrs = is_attrs and (node.bases or _UNUSUAL_ATTRS.search(ast.unparse(node)))
    if is_conditional or is_unusual_attrs or not _flag(maker, "init", default=True):
        raise _UncertainFieldsError


def _flag(call: ast.expr | None, name: str, *, default: bool) -> bool:
    for keyword in call.keywords if isinstance(call, ast.Call) else ():
        if keyword.arg == name and isinstance(keyword.value, ast.Constant):
            return bool(keyword.value.value)
        if keyword.arg in (name, None):
            raise _UncertainFieldsError
    return default


def _fields(node: ast.ClassDef, name_of: _Naming, *, keyword_only: bool) -> Iterator[tuple[Parameter, bool]]:
    """Each field, and whether the constructor takes it."""
    assigned = {name for statement in node.body for name in _assigned_by(statement)}
    for statement in (statement for statement in node.body if isinstance(statement, ast.AnnAssign)):
        name = ast.unparse(statement.target)
        annotation = f"{name_of(statement.annotation)} {ast.unparse(statement.annotation)}"
        if "KW_ONLY" in annotation:
            keyword_only = True
            continue
        options = _field_call(statement.value, name_of)
        default = _default(options) if options else source_of(statement.value)
        is_keyword = _flag(options, "kw_only", default=keyword_only)
        field = Parameter(name, "keyword-only" if is_keyword else "positional", "…" if name in assigned else default)
        yield field, "ClassVar" not in annotation and _flag(options, "init", default=True)


def _field_call(value: ast.expr | None, name_of: _Naming) -> ast.Call | None:
    if not isinstance(value, ast.Call):
        return None
    if _MAKES_FIELD.fullmatch(str(name_of(value))):
        return value
    if "field" in last_name(value).lower():  # a helper, which may pass any option
        raise _UncertainFieldsError
    return None


def _assigned_by(statement: ast.stmt) -> list[str]:
    """A later assignment gives a field a default, and so does a property."""
    if isinstance(statement, ast.Assign):
        return list(map(last_name, statement.targets))
    return [getattr(statement, "name", "")]


def _default(field: ast.Call) -> str | None:
    given = (keyword.value for keyword in field.keywords if keyword.arg in _DEFAULTS)
    return source_of(next(iter((*field.args, *given)), None))
