"""A mirror that reads the fake's folder, since each `ls-remote` or `fetch` over HTTP costs five to ten processes.

It still has only what the bot has fetched. What is not a plain success goes over HTTP, as it does in the tests of the
mirror, of the server and of `pawl reconcile`.
"""

from fnmatch import fnmatchcase

from pawlbot.bot.mirror import Mirror
from tests.fake_github.gitstore import write_missing


class NearMirror(Mirror):
    def __init__(self, mirror, repo):
        vars(self).update(vars(mirror))
        self._faults = repo.github.faults
        self._store, self._origin = repo.store, repo.store.path

    async def list_refs(self, *patterns):
        if self._faults.git_failures or (self._origin / "packed-refs").exists():
            return await super().list_refs(*patterns)
        files = {str(path.relative_to(self._origin)): path for path in self._origin.glob("refs/**/*") if path.is_file()}
        wanted = (ref for ref in sorted(files) if any(fnmatchcase(ref, pattern) for pattern in patterns))
        return {ref: files[ref].read_text().strip() for ref in wanted}

    async def fetch(self, commits):
        commits = list(commits)
        lacking = self._lacking(commits)
        objects = self._store.loose_objects(lacking, known=lambda name: (self.path / name).exists())
        if objects is not None and not self._faults.git_failures:
            write_missing(self.path, objects)
            write_missing(self._tips, {commit: f"{commit}\n".encode() for commit in lacking})
        await super().fetch(commits)
