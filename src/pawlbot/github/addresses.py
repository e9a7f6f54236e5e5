"""Web addresses and repository names as people type them, and the site that goes with an API."""

import re

from yarl import URL

from pawlbot.errors import PawlError

OWNER_AND_NAME = r"([\w-]+/[\w.-]+?)(?:\.git)?/?"  # at the end of a remote's URL
API_VERSION = "2022-11-28"  # the newest that every supported Enterprise Server has
PUBLIC_API = "https://api.github.com"
API_FORM = f"should be like {PUBLIC_API} or https://HOST/api/v3"


def is_web_address(text: str) -> bool:
    try:
        url = URL(text)
        return url.scheme in ("http", "https") and bool(url.host) and not url.user
    except ValueError:
        return False


def site_of(api_url: str) -> URL:
    """The web site of an API: `github.com` for `api.github.com`, and `HOST` for `HOST/api/v3`."""
    api = URL(api_url)
    return api.origin() if api.path.strip("/") else api.origin().with_host((api.host or "").removeprefix("api."))


def is_enterprise_server(api_url: str) -> bool:
    return api_url.rstrip("/").endswith("/api/v3")


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]*/(?!\.\.?$)[\w.-]+", name, re.ASCII):
        raise PawlError(f"`{name}` is not a GitHub repository. Write it as OWNER/REPO.")
    return name
