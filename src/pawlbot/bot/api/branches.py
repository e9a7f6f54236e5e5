"""Branches' rules, and committing through the API. GitHub signs a bot's commit there, if it names no author."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from pawlbot.bot.services import Services
from pawlbot.github.approvals import Push
from pawlbot.github.errors import RefusedError
from pawlbot.github.payloads import ActivityPayload, BranchRulePayload, ProtectedBranchPayload

_FILES_A_CALL = 200  # GitHub gives up on a request after ten seconds


class Branches:
    def __init__(self, services: Services, repository: str) -> None:
        self._github = services.github
        self._login = services.identity.login
        self._repository = repository
        self._account = 0

    async def commit(self, parent: str | None, files: Mapping[str, str], title: str) -> str:
        """A signed-off commit that writes these files. It is on no branch yet, so making it twice does no harm."""
        github, repo = self._github, self._repository
        base = parent and await github.get("/repos/{+repo}/git/commits/{parent}", repo=repo, parent=parent)
        tree = base["tree"]["sha"] if base else None
        entries = [{"path": path, "mode": "100644", "type": "blob", "content": text} for path, text in files.items()]
        for start in range(0, len(entries), _FILES_A_CALL):
            edit = {"tree": entries[start : start + _FILES_A_CALL]} | ({"base_tree": tree} if tree else {})
            tree = (await github.post("/repos/{+repo}/git/trees", edit, repeatable=True, repo=repo))["sha"]
        commit = {
            "message": f"{title}\n\n{await self._sign_off()}",
            "tree": tree,
            "parents": [parent] if parent else [],
        }
        return str((await github.post("/repos/{+repo}/git/commits", commit, repeatable=True, repo=repo))["sha"])

    async def point(self, branch: str, commit: str, *, exists: bool, force: bool = True) -> None:
        """Without `force`, GitHub refuses if the branch has a commit that this one lacks."""
        if exists:
            path = "/repos/{+repo}/git/refs/heads/{+branch}"
            await self._github.patch(path, {"sha": commit, "force": force}, repo=self._repository, branch=branch)
        else:
            ref = {"ref": f"refs/heads/{branch}", "sha": commit}
            await self._github.post("/repos/{+repo}/git/refs", ref, repo=self._repository)

    async def last_own_push(self, branch: str) -> Push | None:
        """From GitHub's log, which outlasts a force push and the branch's deletion."""
        path, ref = "/repos/{+repo}/activity?per_page=100{&ref}", f"refs/heads/{branch}"
        with suppress(RefusedError):  # an old Enterprise Server has no such log
            for entry in ActivityPayload.read_all(await self._github.get(path, repo=self._repository, ref=ref)):
                if entry.actor.login == self._login and entry.after.strip("0"):
                    return Push(entry.after, entry.timestamp)
        return None

    async def not_required(self, branch: str, names: Collection[str]) -> set[str]:
        """The checks that neither the branch's protection nor a ruleset requires. Empty if GitHub won't say."""
        left = set(names)
        for list_required in (self._required_by_protection, self._required_by_rulesets):
            try:
                required = {name.lower() for name in await list_required(branch)} if left else set()
            except RefusedError as error:
                # An old Enterprise Server has no rulesets, nor has a private repository on a free plan.
                if error.status != 404 and "Upgrade to GitHub" not in str(error):
                    return set()
            else:
                left = {name for name in left if name.lower() not in required}
        return left

    async def _required_by_protection(self, branch: str) -> Sequence[str]:
        data = await self._github.get("/repos/{+repo}/branches/{branch}", repo=self._repository, branch=branch)
        return ProtectedBranchPayload.read(data).required

    async def _required_by_rulesets(self, branch: str) -> Sequence[str]:
        path = "/repos/{+repo}/rules/branches/{branch}"
        rules = BranchRulePayload.read_all(await self._github.get_all(path, repo=self._repository, branch=branch))
        return [check.context for rule in rules for check in rule.required]

    async def _sign_off(self) -> str:
        self._account = self._account or (await self._github.get("/users/{login}", login=self._login))["id"]
        return f"Signed-off-by: {self._login} <{self._account}+{self._login}@users.noreply.github.com>"
