"""Recognising secrets, and taking them out of logs."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

_EXCERPT_LINES = 20
_EXCERPT_LINE_CHARACTERS = 240
_EXCERPT_WINDOW_BYTES = 64 * 1024
_SHORTEST_SECRET = 6

_SECRET_NAME = re.compile(
    r"(TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|APIKEY|(^|_)(KEY|PAT|PASS|AUTH|DSN))(_|$)", re.IGNORECASE
)
_SETTING_VALUE = re.compile(r"\d{0,5}|true|false|yes|no|on|off", re.IGNORECASE)
_URL_PASSWORD = r"(://)[^/\s@]{1,500}(?=@)"
_ASSIGNED = r"""(["']?[ \t]{0,3}[=:][ \t]{0,3}["']?)(?!None\b|null\b|[\d.]{1,9}\b)[^\s"',;&)]{4,}"""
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


def redact(text: str, env: Mapping[str, str] | None = None) -> str:
    """`text` without the secrets of this process's environment or of `env`, or anything shaped like a credential."""
    variables = [*os.environ.items(), *(env or {}).items()]
    known = {value for name, value in variables if len(value) >= _SHORTEST_SECRET and is_secret(name, value)}
    for value in sorted(known, key=len, reverse=True):
        text = text.replace(value, "***")
    lowered = text.lower()
    for word, shape in _SHAPES:
        if word in lowered:
            text = re.sub(shape, lambda found: "".join(found.groups()) + "***", text)
    return text


def redact_file(log: Path, env: Mapping[str, str]) -> None:
    if log.exists() and (text := log.read_bytes().decode(errors="surrogateescape")):
        cleaned = redact(text, env)
        if cleaned != text:
            log.write_bytes(cleaned.encode(errors="surrogateescape"))


def excerpt_of(log: Path) -> str:
    """The last lines of a log that has been through `redact_file`, as a terminal would have shown them."""
    ending = log.read_bytes()[-_EXCERPT_WINDOW_BYTES:].decode(errors="replace") if log.exists() else ""
    shown = [line.rstrip().rpartition("\r")[2] for line in redact(_TERMINAL_CODE.sub("", ending)).split("\n")]
    return "\n".join([line[:_EXCERPT_LINE_CHARACTERS] for line in shown if line][-_EXCERPT_LINES:])
