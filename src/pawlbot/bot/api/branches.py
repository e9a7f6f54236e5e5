"""Committing through the API. GitHub signs what a bot commits there, provided that it names no author."""

from pawlbot.bot.services import Services


class Branches:
    def __init__(self, services: Services, repository: str) -> None:
        self._github = services.github
        self._login = services.identity.login
        self._repository = repository

    async def commit(self, parent: str, path: str, text: str, title: str) -> str:
        """A signed-off commit that replaces one file. It is on no branch yet, so making it twice does no harm."""
        github, repo = self._github, self._repository
        base = await github.get("/repos/{+repo}/git/commits/{parent}", repo=repo, parent=parent)
        files = {
            "base_tree": base["tree"]["sha"],
            "tree": [{"path": path, "mode": "100644", "type": "blob", "content": text}],
        }
        tree = await github.post("/repos/{+repo}/git/trees", files, repeatable=True, repo=repo)
        account = await github.get("/users/{login}", login=self._login)
        message = f"{title}\n\nSigned-off-by: {self._login} <{account['id']}+{self._login}@users.noreply.github.com>"
        commit = {"message": message, "tree": tree["sha"], "parents": [parent]}
        return str((await github.post("/repos/{+repo}/git/commits", commit, repeatable=True, repo=repo))["sha"])

    async def point(self, branch: str, commit: str, *, exists: bool) -> None:
        if exists:
            path = "/repos/{+repo}/git/refs/heads/{+branch}"
            await self._github.patch(path, {"sha": commit, "force": True}, repo=self._repository, branch=branch)
        else:
            ref = {"ref": f"refs/heads/{branch}", "sha": commit}
            await self._github.post("/repos/{+repo}/git/refs", ref, repo=self._repository)
