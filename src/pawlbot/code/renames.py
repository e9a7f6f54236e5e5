"""Which file at the head is which at the base."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from posixpath import basename

from pawlbot.code.language import language_of
from pawlbot.git.comparison import FileChange

_MOST_NAMESAKES = 20  # a name that more new files have suggests no folder


def renames_in(files: Sequence[FileChange]) -> dict[str, str]:
    """Git's renames, corrected for folders that moved. Git loses a short file whose imports were all rewritten."""
    by_git = {file.base_path: file.head_path for file in files if file.base_path != file.head_path}
    by_folder = _moved_with_folders(
        [*by_git, *(file.base_path for file in files if not file.head)],
        {*by_git.values(), *(file.head_path for file in files if not file.base)},
    )
    taken = set(by_folder.values())
    return {old: new for old, new in by_git.items() if new not in taken} | by_folder


def _moved_with_folders(gone: list[str], arrived: set[str]) -> dict[str, str]:
    moved: dict[str, str] = {}
    for pairs in _folder_moves(list(filter(language_of, gone)), arrived):
        for old, new in pairs:
            if old not in moved and new in arrived:
                moved[old] = new
                arrived.remove(new)
    return moved


def _folder_moves(gone: Sequence[str], arrived: set[str]) -> Iterator[list[tuple[str, str]]]:
    """The files that each move of a folder would explain, for those that explain several, best first."""
    namesakes = defaultdict(list)
    for path in sorted(arrived):
        namesakes[basename(path)].append(path)
    support = Counter(
        _differing_folders(old, new)
        for old in gone
        if len(namesakes[basename(old)]) <= _MOST_NAMESAKES
        for new in namesakes[basename(old)]
    )
    for (source, target), count in support.most_common():
        if count > 1:
            yield [(old, target + old.removeprefix(source)) for old in gone if old.startswith(source)]


def _differing_folders(old: str, new: str) -> tuple[str, str]:
    before, after = old.split("/"), new.split("/")
    while before and after and before[-1] == after[-1]:
        del before[-1], after[-1]
    return "".join(f"{part}/" for part in before), "".join(f"{part}/" for part in after)
