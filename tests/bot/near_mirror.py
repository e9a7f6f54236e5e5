"""A mirror that reads the fake's folder, since each `ls-remote` or `fetch` over HTTP costs five to ten processes.

It still has only what the bot has fetched. What is not a plain success goes over HTTP, as it does in the tests of the
mirror, of the server and of `pawl reconcile`.
"""

import re
import zlib
from fnmatch import fnmatchcase

from pawlbot.bot.mirror import Mirror

_LINKS_OF_COMMIT = re.compile(rb"^(?:tree|parent) (\w+)$", re.MULTILINE)
_TREE_ENTRY = re.compile(rb"(\d+) [^\0]+\0(.{20})", re.DOTALL)


class NearMirror(Mirror):
    def __init__(self, mirror, repo):
        vars(self).update(vars(mirror))
        self._faults = repo.github.faults
        self._origin = repo.store.path

    async def list_refs(self, *patterns):
        if self._faults.git_failures or (self._origin / "packed-refs").exists():
            return await super().list_refs(*patterns)
        files = {str(path.relative_to(self._origin)): path for path in self._origin.glob("refs/**/*") if path.is_file()}
        wanted = (ref for ref in sorted(files) if any(fnmatchcase(ref, pattern) for pattern in patterns))
        return {ref: files[ref].read_text().strip() for ref in wanted}

    async def fetch(self, commits):
        commits = list(commits)
        if not self._faults.git_failures and (objects := self._loose_objects(commits)) is not None:
            for name, content in objects.items():
                _write(self.path / name, content)
            for commit in self._lacking(commits):
                _write(self._tips / commit, f"{commit}\n".encode())
        await super().fetch(commits)

    def _loose_objects(self, commits):
        """The files that the commits need and the mirror lacks. None if one is packed, or gone."""
        found, pending = {}, self._lacking(commits)
        while pending:
            sha = pending.pop()
            name = f"objects/{sha[:2]}/{sha[2:]}"
            if name not in found and not (self.path / name).exists():
                if not (self._origin / name).is_file():
                    return None
                found[name] = (self._origin / name).read_bytes()
                pending += _links(zlib.decompress(found[name]))
        return found


def _links(content):
    header, _, body = content.partition(b"\0")
    if header.startswith(b"commit"):
        return [sha.decode() for sha in _LINKS_OF_COMMIT.findall(body.partition(b"\n\n")[0])]
    entries = _TREE_ENTRY.findall(body) if header.startswith(b"tree") else []
    return [sha.hex() for mode, sha in entries if mode != b"160000"]


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
