"""Recognising secrets, and taking them out of logs."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

_EXCERPT_LINES = 20
_EXCERPT_LINE_CHARACTERS = 240
_EXCERPT_WINDOW_BYTES = 64 * 1024
_SHORTEST_SECRET = 6
_LONGEST_SECRET = 16 * 1024

_SECRET_NAME = re.compile(
    r"(TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|APIKEY|(^|_)(KEY|PAT|PASS|AUTH|DSN))(_|$)", re.IGNORECASE
)
_SETTING_VALUE = re.compile(r"\d{0,5}|true|false|yes|no|on|off", re.IGNORECASE)
_URL_PASSWORD = r"(://)[^/\s@]{1,500}(?=@)"
_ASSIGNED = r"""(["']?[ \t]{0,3}(?:=|:(?!:))[ \t]{0,3}["']?)(?!None\b|null\b|[\d.]{1,9}\b)[^\s"',;&)]{4,}"""
# Each shape has a word that must occur in the text, so a large log costs only a few substring searches.
# A shape's groups are kept, and the rest of its match is hidden.
_SHAPES = [
    ("private key", r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=:,\\]*(?:-----END [A-Z ]*PRIVATE KEY-----)?"),
    ("://", _URL_PASSWORD),
    ("bearer ", r"(?i)(bearer )[\w.~+/=-]{8,}"),
    ("authorization", r"(?i)(authorization\W{1,4}(?:basic|token) )[\w.~+/=-]{8,}"),
    *((word, f"(?i)({word}){_ASSIGNED}") for word in ("token", "secret", "password", "passwd", "apikey")),
    *((word, f"(?i)({word}){_ASSIGNED}") for word in ("_key", "-key")),
    *((word, rf"(?i)({word} +)(?!-)\S{{4,}}") for word in ("api-key", "-token", "-password", "-secret")),
    *((word, rf"\b{word}\w{{20,}}") for word in ("ghp_", "ghs_", "gho_", "ghu_", "ghr_", "github_pat_")),
    ("hf_", r"\bhf_[A-Za-z0-9]{30,}"),
    ("sk-", r"\bsk-[\w-]{20,}"),
    ("xox", r"\bxox[a-z]-[\w-]{10,}"),
    ("akia", r"\bAKIA[A-Z0-9]{16}"),
    ("eyj", r"\beyJ[\w-]{8,2000}\.[\w-]{8,4000}\.[\w-]+"),
]
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def is_secret(name: str, value: str) -> bool:
    """Whether a variable looks like a credential. `MAX_TOKEN_COUNT=512` does not."""
    named_so = _SECRET_NAME.search(name) and not _SETTING_VALUE.fullmatch(value)
    return bool(named_so or re.search(r"://[^/\s@:]*:[^/\s@]+@", value))


def known_secrets(env: Mapping[str, str]) -> list[str]:
    """Each line of each secret in this process's environment or in `env`, longest first."""
    values = (value for name, value in [*os.environ.items(), *env.items()] if is_secret(name, value))
    lines = {line.strip() for value in values for line in value.splitlines()}
    return sorted((line for line in lines if len(line) >= _SHORTEST_SECRET), key=len, reverse=True)


def redact(text: str, env: Mapping[str, str] | None = None) -> str:
    """`text` without the secrets of this process's environment or of `env`, or anything shaped like a credential."""
    return without_secrets(known_secrets(env or {}), text)


def redact_values(value: Any, key: str = "") -> Any:
    """JSON data, less any secret that was written into it."""
    if isinstance(value, dict):
        return {name: redact_values(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [redact_values(inner) for inner in value]
    if isinstance(value, str):
        return "***" if key.isupper() and is_secret(key, value) else redact(value)
    return value


def without_secrets(secrets: Sequence[str], text: str, *, by_shape: bool = True) -> str:
    for value in secrets:
        text = text.replace(value, "***")
    if not by_shape:
        return text
    lowered = text.lower()
    for word, shape in _SHAPES:
        if word in lowered:
            text = re.sub(shape, lambda found: "".join(found.groups()) + "***", text)
    return text


class StreamRedactor:
    """Takes the secrets out of output that arrives in pieces. It holds back whatever could be the start of one."""

    def __init__(self, secrets: Sequence[str], *, by_shape: bool = True) -> None:
        self._secrets = secrets
        self._by_shape = by_shape
        self._held = b""

    def feed(self, chunk: bytes) -> bytes:
        """The output that is now safe to write."""
        self._held += chunk
        end = self._held.rfind(b"\n") + 1
        key = self._held.rfind(b"-----BEGIN ", 0, end)
        if key >= 0 and self._held.find(b"-----END ", key, end) < 0:
            end = self._held.rfind(b"\n", 0, key) + 1
        if len(self._held) - end <= 2 * _LONGEST_SECRET:
            safe, self._held = self._held[:end], self._held[end:]
            return self._cleaned(safe)
        cleaned = self._cleaned(self._held)
        self._held = cleaned[-_LONGEST_SECRET:]
        return cleaned[:-_LONGEST_SECRET]

    def finish(self) -> bytes:
        """The rest. A command that was killed may have printed only the start of a secret."""
        rest, self._held = self._cleaned(self._held), b""
        starts = (secret[:size] for secret in self._secrets for size in range(len(secret), _SHORTEST_SECRET - 1, -1))
        cut = next(filter(rest.endswith, map(os.fsencode, starts)), None) if rest else None
        return rest.removesuffix(cut) + b"***" if cut else rest

    def _cleaned(self, output: bytes) -> bytes:
        return output and os.fsencode(without_secrets(self._secrets, os.fsdecode(output), by_shape=self._by_shape))


def without_terminal_codes(text: str) -> str:
    return _TERMINAL_CODE.sub("", text)


def excerpt_of(log: Path) -> str:
    """The last lines of a log, as a terminal would have shown them."""
    ending = log.read_bytes()[-_EXCERPT_WINDOW_BYTES:].decode(errors="replace") if log.exists() else ""
    shown = [line.rstrip().rpartition("\r")[2] for line in redact(without_terminal_codes(ending)).split("\n")]
    return "\n".join([line[:_EXCERPT_LINE_CHARACTERS] for line in shown if line][-_EXCERPT_LINES:])
