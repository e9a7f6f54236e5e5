"""The ways a call to GitHub fails. What the caller may do next differs for each."""

from pawlbot.errors import PawlError

APP_CREDENTIALS_FIX = "Check that PAWL_APP_ID and PAWL_PRIVATE_KEY_FILE are of one App, and that the clock is right."


class GitHubError(PawlError):
    """A call to GitHub failed."""


class RefusedError(GitHubError):
    """GitHub answered, and did nothing. Asking again would get the same answer."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class UnavailableError(GitHubError):
    """GitHub cannot be used just now. The request is safe to make again later."""


class RateLimitedError(UnavailableError):
    """GitHub asked for a longer pause than the client waits out. The request had no effect."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"GitHub's rate limit is spent for the next {seconds:.0f} s.")
        self.seconds = seconds


class UnknownOutcomeError(GitHubError):
    """A write may or may not have taken effect. Look for its effect before making it again."""


class TooLargeError(GitHubError):
    """An answer is over its size limit."""

    def __init__(self, limit: int) -> None:
        super().__init__(f"The download is over the limit of {limit:,} bytes.")
