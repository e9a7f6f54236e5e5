"""The configuration's JSON Schema, in the terms that a TOML file is written in."""

from collections.abc import Callable
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from pawlbot.config.validation import config_adapter
from pawlbot.config.values import written_percentage


class _ForToml(GenerateJsonSchema):
    def field_title_should_be_set(self, *_: object) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])  # TOML has no null: the key is left out

    def default_schema(self, schema: Any) -> dict[str, Any]:
        described = super().default_schema(schema)
        default = described.pop("default", None)
        if isinstance(default, float) and described.get("format") in _AS_WRITTEN:
            default = _AS_WRITTEN[described["format"]](default)
        return described if default is None else described | {"default": default}


def _duration(seconds: float) -> str:
    size, unit = next(((size, unit) for size, unit in ((3600, "h"), (60, "m")) if seconds % size == 0), (1, "s"))
    return f"{seconds / size:g}{unit}"


_AS_WRITTEN: dict[str, Callable[[float], str]] = {"time-span": _duration, "percentage": written_percentage}


def config_schema() -> dict[str, Any]:
    return {"$schema": _ForToml.schema_dialect} | config_adapter().json_schema(schema_generator=_ForToml)
