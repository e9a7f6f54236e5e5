"""The App, its installations, and the tokens that callers present."""

import base64
import time
from dataclasses import dataclass, field
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.fake_github.routing import ApiError

ACTIONS_APP_ID = 15368
ACTIONS_LOGIN = "github-actions[bot]"
ROLES = ("none", "read", "triage", "write", "maintain", "admin")
_PUBLIC = ("metadata:read", "contents:read", "pull_requests:read", "issues:read")
_LEVELS = (None, "read", "write")

APP_PERMISSIONS = {
    "actions": "write",
    "checks": "write",
    "contents": "write",
    "issues": "write",
    "merge_queues": "read",
    "metadata": "read",
    "pull_requests": "write",
}
# What the first release's workflow files ask for, and what today's do.
EARLIER_WORKFLOW_PERMISSIONS = {name: level for name, level in APP_PERMISSIONS.items() if name != "merge_queues"}
EARLIER_WORKFLOW_PERMISSIONS["issues"] = "read"
WORKFLOW_PERMISSIONS = EARLIER_WORKFLOW_PERMISSIONS | {"issues": "write", "statuses": "write"}
APP_EVENTS = ("check_run", "check_suite", "issue_comment", "merge_group", "pull_request", "push")
APP_EVENTS += ("pull_request_review", "pull_request_review_comment", "workflow_job", "workflow_run")


@cache
def _private_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


@dataclass
class App:
    id: int = 4242
    slug: str = "pawl"
    webhook_secret: str = "webhook-secret"
    permissions: dict = field(default_factory=APP_PERMISSIONS.copy)
    events: tuple = APP_EVENTS

    @property
    def login(self):
        return f"{self.slug}[bot]"

    @property
    def private_key(self):
        form = serialization.PrivateFormat.TraditionalOpenSSL
        return _private_key().private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()

    @property
    def loaded_key(self):
        """It signs as the text does, without the 0.1 s that checking a key takes."""
        return _private_key()

    def jwt(self):
        now = int(time.time())
        return jwt.encode({"iat": now - 60, "exp": now + 540, "iss": str(self.id)}, _private_key(), "RS256")

    def verify(self, text):
        options = {"require": ["exp", "iat"], "verify_iss": False}
        try:
            claims = jwt.decode(text, _private_key().public_key(), ["RS256"], options=options)
        except jwt.InvalidTokenError as error:
            raise ApiError(401, f"Bad credentials: {error}") from None
        if str(claims.get("iss")) != str(self.id) or claims["exp"] > time.time() + 600:
            raise ApiError(401, "The JWT has the wrong issuer, or expires too far in the future")
        return Token(text, "jwt", self.login, app_id=self.id)


@dataclass
class Installation:
    id: int
    account: str
    repositories: list = field(default_factory=list)
    suspended: bool = False


@dataclass
class Token:
    text: str
    kind: str  # jwt, installation, actions or user
    login: str
    permissions: dict = field(default_factory=dict)
    repositories: list | None = None
    expires: float = float("inf")
    app_id: int | None = None
    installation: Installation | None = None

    @property
    def quota(self):
        """Tokens with the same value share a rate limit."""
        return f"installation {self.installation.id}" if self.installation else f"{self.kind} {self.login}"

    def reaches(self, repo):
        if self.kind == "user":
            return not repo.private or repo.role(self.login) != "none"
        return repo in (self.repositories or ())

    def allows(self, repo, permission):
        name, _, level = permission.partition(":")
        if self.kind != "user":
            return self.reaches(repo) and covers(self.permissions.get(name), level)
        least = "admin" if name == "administration" else "write" if level == "write" else "none"
        return self.reaches(repo) and repo.has_role(self.login, least)


def covers(granted, wanted):
    return _LEVELS.index(granted) >= _LEVELS.index(wanted)


def authenticate(github, header):
    """The token in an Authorization header, in any of the forms that the API and git use."""
    if not header:
        return None
    scheme, _, text = header.partition(" ")
    if scheme.lower() == "basic":
        text = base64.b64decode(text).decode().partition(":")[2]
    if text.startswith("eyJ"):
        return github.app.verify(text)
    token = github.tokens.get(text)
    if token is None or token.expires <= github.now():
        raise ApiError(401, "Bad credentials")
    if token.installation and token.installation.suspended:
        raise ApiError(403, "This installation has been suspended")
    return token


def authorize(token, needs, repo):
    if needs == "nothing":
        return
    if token is None or (needs == "jwt") != (token.kind == "jwt"):
        raise ApiError(401, "A JSON web token could not be decoded" if needs == "jwt" else "Requires authentication")
    if needs in ("jwt", "token") or repo is None:
        return
    if not token.reaches(repo):
        if not repo.private and needs.split("|")[0] in _PUBLIC:
            return
        raise ApiError(404, "Not Found")
    if not any(token.allows(repo, permission) for permission in needs.split("|")):
        accepted = needs.replace(":", "=").replace("|", "; ")
        raise ApiError(403, "Resource not accessible by integration", {"X-Accepted-GitHub-Permissions": accepted})
