"""The parts that need pydantic: validating a table, with errors that name the key, and the JSON Schema."""

import json
from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from pydantic import TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import ErrorDetails

from pawlbot.config.model import Config
from pawlbot.config.section import key_of
from pawlbot.config.values import written_percentage
from pawlbot.errors import nearest_or_all

_MOST_PROBLEMS_SHOWN = 5
_IN_TOML_TERMS = {"an object": "a table", "a valid array": "a list", "a valid ": "a ", "a integer": "an integer"}


@cache
def _config_adapter() -> TypeAdapter[Config]:
    return TypeAdapter(Config)


def validate(table: Any, prefix: tuple[str, ...]) -> Config:
    """Build the configuration from parsed TOML found under `prefix`, or raise ValueError."""
    try:
        # As JSON, strict mode takes tables for sections and lists for tuples, yet never "20" or true for a number.
        return _config_adapter().validate_json(json.dumps(table, default=str))
    except ValidationError as error:
        # A mistyped key also shows up as a missing one, so unknown keys come first.
        details = sorted(error.errors(), key=lambda detail: detail["type"] != "unexpected_keyword_argument")
        problems: dict[str, str] = {}
        for detail in details:
            key, problem = _explain(detail)
            problems.setdefault(".".join((*prefix, *key)), problem)
        shown = [f"`{key}` {problem}" for key, problem in problems.items()][:_MOST_PROBLEMS_SHOWN]
        raise ValueError("\n".join(shown).removeprefix("`` ")) from error


def _explain(detail: ErrorDetails) -> tuple[list[str], str]:
    key, siblings = _follow(detail["loc"])
    if detail["type"] == "unexpected_keyword_argument":
        unknown = str(detail["loc"][-1])
        hint = nearest_or_all(unknown, siblings, "keys here")
        return [*key, unknown], f"is not a known key.{hint}"
    if detail["type"] == "missing":
        return key, "is required."
    problem = detail["msg"].removeprefix("Value error, ").removeprefix("Input ")
    for pydantic_term, toml_term in _IN_TOML_TERMS.items():
        problem = problem.replace(pydantic_term, toml_term)
    if detail["type"] != "value_error" and not isinstance(detail["input"], dict | list):
        problem += f", not {json.dumps(detail['input'], ensure_ascii=False)[:80]}"
    return key, problem if problem.endswith((".", "?")) else f"{problem}."


def _follow(location: Sequence[int | str]) -> tuple[list[str], list[str]]:
    """The steps of `location` that are real keys (pydantic adds the names of union members), and the keys there."""
    hint: Any = Config
    key = []
    for step in location:
        if (inner := _children(hint).get(str(step)) or _item_type(hint, step)) is not None:
            key.append(str(step))
            hint = inner
    return key, list(_children(hint))


def _children(hint: Any) -> dict[str, Any]:
    sections = [member for member in _members(hint) if is_dataclass(member)]
    return {
        key_of(field.name): get_type_hints(section)[field.name] for section in sections for field in fields(section)
    }


def _item_type(hint: Any, step: int | str) -> Any:
    containers = (tuple, list) if isinstance(step, int) else (dict,)
    for member in _members(hint):
        if get_origin(member) in containers:
            return get_args(member)[0 if isinstance(step, int) else 1]
    return None


def _members(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


class _ForToml(GenerateJsonSchema):
    def field_title_should_be_set(self, *_: object) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])  # TOML has no null: the key is left out

    def dataclass_schema(self, schema: Any) -> dict[str, Any]:
        from pawlbot.config.descriptions import descriptions_of

        described = super().dataclass_schema(schema)
        for name, text in descriptions_of(schema["cls"]).items():
            described["properties"][key_of(name)]["description"] = text
        return described

    def default_schema(self, schema: Any) -> dict[str, Any]:
        described = super().default_schema(schema)
        default = described.pop("default", None)
        if described.get("type") == "array" and "default_factory" in schema:
            default = schema["default_factory"]()
        if isinstance(default, float) and described.get("format") in _AS_WRITTEN:
            default = _AS_WRITTEN[described["format"]](default)
        return described if default is None else described | {"default": default}


def _duration(seconds: float) -> str:
    size, unit = next(((size, unit) for size, unit in ((3600, "h"), (60, "m")) if seconds % size == 0), (1, "s"))
    return f"{seconds / size:g}{unit}"


_AS_WRITTEN: dict[str, Callable[[float], str]] = {"time-span": _duration, "percentage": written_percentage}


def config_schema() -> dict[str, Any]:
    return {"$schema": _ForToml.schema_dialect} | _config_adapter().json_schema(schema_generator=_ForToml)
