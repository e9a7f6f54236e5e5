"""The server's settings, which come from `PAWL_*` environment variables."""

import os
from pathlib import Path
from typing import Annotated, Literal

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from platformdirs import user_data_path
from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from pawlbot.errors import PawlError
from pawlbot.github.addresses import API_FORM, PUBLIC_API, is_web_address
from pawlbot.github.limits import POSTS_PER_MINUTE


def _api_url(text: str) -> str:
    if not is_web_address(text):
        raise ValueError(API_FORM)
    return text


_Location = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class ServerSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PAWL_", env_ignore_empty=True, frozen=True, str_strip_whitespace=True, allow_inf_nan=False
    )

    webhook_secret: SecretStr = Field(min_length=1, description="the App's webhook secret")
    app_id: str = Field(min_length=1, description="the App's ID")
    private_key_file: _Location = Field(description="the path of the App's private key")
    github_api_url: Annotated[str, AfterValidator(_api_url)] = PUBLIC_API
    data_dir: _Location = Field(default_factory=lambda: user_data_path("pawl"))
    database_url: SecretStr | None = None
    record_key: SecretStr | None = None

    concurrency: PositiveInt = 16
    workers: PositiveInt = Field(default_factory=lambda: min(max(os.cpu_count() or 2, 2), 8))
    analysis_seconds: PositiveFloat = 300
    analysis_memory_mb: PositiveInt = 2048
    disk_mb: PositiveInt = 20_480
    posts_per_minute: PositiveInt = POSTS_PER_MINUTE

    sweep_seconds: PositiveFloat = 300
    retry_seconds: PositiveFloat = 2
    drain_seconds: PositiveFloat = 25
    takeover_seconds: PositiveFloat = 20
    log_format: Literal["json", "text"] = "json"

    def private_key(self) -> bytes:
        """The key's PEM, checked now so that a wrong file stops the start and not every job."""
        where = f"PAWL_PRIVATE_KEY_FILE ({self.private_key_file})"
        try:
            pem = self.private_key_file.read_text("utf-8-sig").strip().encode()
            if isinstance(load_pem_private_key(pem, password=None), RSAPrivateKey):
                return pem
        except OSError as error:
            if "PRIVATE KEY" in where:
                raise PawlError("PAWL_PRIVATE_KEY_FILE holds a key. Set it to the path of the key's file.") from None
            raise PawlError(f"Cannot read {where}: {error.strerror}.") from error
        except (ValueError, TypeError, UnsupportedAlgorithm):
            pass
        raise PawlError(f"{where} is not an unencrypted RSA key. Use the .pem file from the App's settings page.")


def load_settings() -> ServerSettings:
    try:
        return ServerSettings()  # type: ignore[call-arg]
    except ValidationError as error:
        # Without the values, which may be secrets.
        problems = (_explain(str(detail["loc"][0]), detail["type"], detail["msg"]) for detail in error.errors())
        raise PawlError("\n".join(problems)) from None


def _explain(name: str, kind: str, message: str) -> str:
    if kind in ("missing", "too_short", "string_too_short"):
        return f"PAWL_{name.upper()} is not set. Set it to {ServerSettings.model_fields[name].description}."
    return f"PAWL_{name.upper()} {message.removeprefix('Value error, ').removeprefix('Input ')}."
