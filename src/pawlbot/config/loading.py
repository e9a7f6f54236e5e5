"""Finding a commit's configuration."""

import tomllib
from typing import Any

from pawlbot.config.model import Config
from pawlbot.errors import PawlError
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


def parse_config(content: bytes, path: str = "pawl.toml") -> Config:
    table: Any
    prefix: tuple[str, ...]
    if path == "pyproject.toml":
        # A pyproject.toml that never mentions Pawl is not Pawl's to complain about.
        tools = _parse_toml(content, path).get("tool") if b"pawl" in content else None
        table, prefix = tools.get("pawl", {}) if isinstance(tools, dict) else {}, ("tool", "pawl")
    else:
        table, prefix = _parse_toml(content, path), ()
    if table == {}:
        return Config()

    from pawlbot.config.validation import validate

    try:
        return validate(table, prefix)
    except ValueError as error:
        raise ConfigError(f"{path}: {error}") from error


def _parse_toml(content: bytes, path: str) -> dict[str, Any]:
    if len(content) > MAX_CONFIG_BYTES:
        raise ConfigError(f"{path} is over the limit of {MAX_CONFIG_BYTES >> 20} MB.")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8 (at byte {error.start}). Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.") from error
