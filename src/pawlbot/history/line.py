"""The first-parent line that ends at the head. No other commit is ever run."""

from pawlbot.errors import PawlError
from pawlbot.git.comparison import changed_files
from pawlbot.git.repository import HOW_TO_DEEPEN, Repository


class FirstParents:
    def __init__(self, repository: Repository, head: str) -> None:
        self.head = head
        self._repository = repository
        self._commits = repository.git("rev-list", "--first-parent", "--reverse", head).decode().split()
        self._places = {commit: place for place, commit in enumerate(self._commits)}

    def __contains__(self, commit: str) -> bool:
        return commit in self._places

    def span(self, first: str, last: str) -> list[str]:
        """Oldest first, with both ends."""
        return self._commits[self._places[first] : self._places[last] + 1]

    def is_behind(self, commit: str) -> bool:
        """Whether the commit descends from the head."""
        known = commit not in self and self._repository.find_commit(commit)
        return bool(known) and self._repository.find_merge_base(self.head, commit) == self.head

    def require_depth_for(self, commit: str) -> None:
        """A shallow clone must not take a commit that it lacks for one that has left the branch."""
        if commit not in self and self._repository.is_shallow():
            raise PawlError(f"This clone is shallow and lacks {commit[:7]}, which the history needs. {HOW_TO_DEEPEN}")

    def paths_changed(self, first: str, last: str) -> set[str]:
        files = changed_files(self._repository, first, last)
        return {path for file in files for path in (file.base_path, file.head_path)}


def branch_head(repository: Repository, ref: str | None) -> str:
    """The default branch's tip, or `ref`. Another branch's commit is refused, since it could become a mark."""
    if ref is None:
        try:
            return repository.branches()[repository.default_branch()]
        except PawlError as error:
            raise PawlError(str(error).replace("--base", "--head")) from error
    head = repository.resolve(ref)
    try:
        default = repository.default_branch()
    except PawlError:
        return head
    branches = repository.branches()
    tips = {branches[name] for name in (default, default.removeprefix("origin/")) if name in branches}
    if not any(head in FirstParents(repository, tip) for tip in tips):
        raise PawlError(f"`{ref}` is not on the first-parent line of `{default}`. To compare it, use `pawl bench`.")
    return head
