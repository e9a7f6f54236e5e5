"""The fake itself: its server, clock, tokens, repositories and logs."""

import secrets
import threading
import time
from collections import Counter
from itertools import count

from tests.fake_github import shapes
from tests.fake_github.auth import App, Installation, Token
from tests.fake_github.faults import Faults
from tests.fake_github.repository import FakeRepository
from tests.fake_github.server import Server
from tests.fake_github.webhooks import Webhooks


class FakeGitHub:
    """Serves from its own threads, from creation until `close`. Use it as a context manager."""

    def __init__(self, folder, *, enterprise=False, contract=None, port=0):
        self.folder = folder
        self.prefix = "/api/v3" if enterprise else ""
        self.contract = contract
        self.lock = threading.RLock()
        self.app = App()
        self.installations = {}
        self.runner_groups = {}  # an organization's login, to its list of routes.settings.RunnerGroup
        self.manifests = {}  # by their one-time code
        self.repositories = {}
        self.tokens = {}
        self.downloads = {}
        self.calls = []
        self.git_calls = []
        self.violations = []
        self.faults = Faults()
        self.run_details = "supported"  # or "ignored" (204), or "refused" (422), as on older servers
        self.max_page_size = 100
        self.token_lifetime = 3600
        self.quota = None if enterprise else 5000
        self.quota_used = Counter()
        self.quota_reset = 0
        self._skew = 0
        self._ids = count(1001)
        self.hooks = Webhooks(self)
        self._server = Server(self, port)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.api_url = self.url + self.prefix
        threading.Thread(target=self._server.serve_until_closed, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.hooks.close()
        self._server.close()

    def now(self):
        return time.time() + self._skew

    def advance(self, seconds):
        """Move GitHub's clock, which rules tokens, rate limits, lag, timestamps and the Date header."""
        self._skew += seconds

    def next_id(self):
        return next(self._ids)

    def listed(self, things, lag=None):
        """Those of `things` that are old enough to have reached the listings."""
        newest = self.now() - (self.faults.listing_lag if lag is None else lag)
        return [thing for thing in things if thing.created <= newest]

    @property
    def writes(self):
        return [call for call in self.calls if call.is_write]

    def create_repository(self, full_name="acme/project", files=None, *, installed=True, **options):
        """A repository whose default branch has one commit of `files`. For `options` see `FakeRepository`."""
        with self.lock:
            repo = FakeRepository(self, full_name, **options)
            if files is not None:
                repo.push(repo.default_branch, files, "Start")
            if installed:
                self.install(repo)
            return repo

    def install(self, repo):
        """Install the App on a repository. Each owner has one installation."""
        with self.lock:
            known = next((each for each in self.installations.values() if each.account == repo.owner), None)
            repo.installation = known or Installation(self.next_id(), repo.owner)
            self.installations[repo.installation.id] = repo.installation
            repo.installation.repositories.append(repo)
            self._announce(repo, "added" if known else "created")

    def uninstall(self, repo):
        with self.lock:
            repo.installation.repositories.remove(repo)
            if not repo.installation.repositories:
                del self.installations[repo.installation.id]
            self._announce(repo, "removed" if repo.installation.repositories else "deleted")
            repo.installation = None

    def issue_token(self, kind, login, **details):
        prefix = "ghp" if kind == "user" else "ghs"
        token = Token(f"{prefix}_{secrets.token_hex(18)}", kind, login, **details)
        self.tokens[token.text] = token
        return token

    def user_token(self, login="admin"):
        return self.issue_token("user", login).text

    def server_environment(self, data_dir):
        """What `pawl serve` needs in order to be this App."""
        key_file = self.folder / "app.pem"
        key_file.write_text(self.app.private_key)
        return {
            "PAWL_APP_ID": str(self.app.id),
            "PAWL_PRIVATE_KEY_FILE": str(key_file),
            "PAWL_WEBHOOK_SECRET": self.app.webhook_secret,
            "PAWL_GITHUB_API_URL": self.api_url,
            "PAWL_DATA_DIR": str(data_dir),
        }

    def wait_for(self, condition, timeout=120, pause=0.02):
        """Poll `condition()` until it gives something true, and return that."""
        deadline = time.monotonic() + timeout
        while not (outcome := condition()):
            assert time.monotonic() < deadline, f"Timed out. Last calls: {self.calls[-8:]}. {self.violations}"
            time.sleep(pause)
        return outcome

    def _announce(self, repo, action):
        payload = {"action": action, "installation": shapes.installation(self, repo.installation)}
        payload["sender"] = shapes.user(self, "admin")
        listed = [{key: shapes.repository(repo)[key] for key in ("id", "node_id", "name", "full_name", "private")}]
        if action in ("created", "deleted"):
            self.hooks.emit("installation", payload | {"repositories": listed})
            return
        changes = {"repositories_added": [], "repositories_removed": [], f"repositories_{action}": listed}
        changes |= {"repository_selection": "selected", "requester": None}
        self.hooks.emit("installation_repositories", payload | changes)
