"""Finding a commit's configuration."""

import tomllib
from typing import Any

from pawlbot.config.model import Config
from pawlbot.errors import PawlError, not_utf8
from pawlbot.git.repository import Repository

CONFIG_FILES = ("pawl.toml", "pyproject.toml")
MAX_CONFIG_BYTES = 2**20


class ConfigError(PawlError):
    """A configuration file is broken."""


def load_config(repository: Repository, commit: str) -> Config:
    """The configuration at `commit`, or the defaults. `pawl.toml` wins over `pyproject.toml`."""
    for path in CONFIG_FILES:
        content = repository.read_file(commit, path)
        if content is not None:
            return parse_config(content, path)
    return Config()


def has_config(repository: Repository, commit: str) -> bool:
    contents = {path: repository.read_file(commit, path) for path in CONFIG_FILES}
    return any(content is not None and _table(content, path) is not None for path, content in contents.items())


def parse_config(content: bytes, path: str = "pawl.toml") -> Config:
    table = _table(content, path)
    if table in (None, {}):
        return Config()

    from pawlbot.config.validation import validate

    try:
        return validate(table, ("tool", "pawl") if path == "pyproject.toml" else ())
    except ValueError as error:
        raise ConfigError(f"{path}: {error}") from error


def _table(content: bytes, path: str) -> Any:
    if path != "pyproject.toml":
        return _parse_toml(content, path)
    # A pyproject.toml that never mentions Pawl is not Pawl's to complain about.
    tools = _parse_toml(content, path).get("tool") if b"pawl" in content else None
    return tools.get("pawl") if isinstance(tools, dict) else None


def _parse_toml(content: bytes, path: str) -> dict[str, Any]:
    if len(content) > MAX_CONFIG_BYTES:
        raise ConfigError(f"{path} is over the limit of {MAX_CONFIG_BYTES >> 20} MB.")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ConfigError(not_utf8(path, error)) from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.") from error
