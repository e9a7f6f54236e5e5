"""A repository ten times the size of a real one: the real one with its recent history, plus nine altered copies.

In each copy, every name that the project defines has a suffix of its own, in code, prose and paths alike. So the
copies share no blob for a cache to find, import only from themselves, and are not duplicates of each other.
"""

import builtins
import keyword
import re
import subprocess
import sys

from timing.projects import HISTORY, Project, clone, git

COPIES = 9
MARK = b"\0"  # where a suffix goes. Files that hold one are binary, and are not copied
WORD = re.compile(rb"(?<![\w\\])([A-Za-z_]\w{2,})")
DEFINED = re.compile(rb"\b(?:def|class) (\w+)|\b(\w+) ?=")
MEANINGFUL = "self cls test tests testing conftest doc docs src lib setup fixture setter TYPE_CHECKING annotations utf"
KEPT = {
    word.encode()
    for word in (*keyword.kwlist, *keyword.softkwlist, *dir(builtins), *sys.stdlib_module_names, *MEANINGFUL.split())
}
COMMITTER = b"committer benchmark <benchmark@example.com> %d +0000\n"


def tenfold(project, scratch):
    folder = clone(project.folder, scratch)
    importing = ["git", "-c", "pack.compression=1", "fast-import", "--quiet", "--force", "--depth=0"]
    with subprocess.Popen(importing, cwd=folder, stdin=subprocess.PIPE) as importer:
        importer.stdin.writelines(_copies(_templates(project.folder)))
    git(folder, "fast-import", "--quiet", "--force", stdin=b"".join(_history(folder)))
    git(folder, "update-ref", "refs/heads/main", "refs/grafted")
    return Project(f"{project.name} × 10", "tenfold", folder)


def _own_names(files):
    names = set()
    for path, text in files.items():
        if path.endswith(b".py"):
            names.update(WORD.findall(path), (first or second for first, second in DEFINED.findall(text)))
    return {name for name in names - KEPT if not name.endswith(b"__")}


def _templates(folder):
    """Each text file's path and content, marked wherever a suffix goes."""
    paths = [path for path in git(folder, "grep", "-zIl", "").split("\0") if path]
    files = {path.encode(): (folder / path).read_bytes() for path in paths}
    marked = {name: name + MARK for name in _own_names(files)}

    def mark(text):
        return b"".join([marked.get(piece, piece) for piece in WORD.split(text)])

    def mark_path(path):
        stem, dot, extension = path.partition(b".")
        return mark(stem) + dot + extension

    return {mark_path(path): mark(text) for path, text in files.items() if MARK not in text}


def _copies(templates):
    yield b"commit refs/copies\n" + COMMITTER % 0 + _data(b"Copies")
    for number in range(1, COPIES + 1):
        suffix = b"%c%d" % (ord("a") + number, number)
        for path, text in templates.items():
            yield b"M 100644 inline part%d/%s\n" % (number, path.replace(MARK, suffix))
            yield _data(text.replace(MARK, suffix) + b"\n# Part %d\n" % number)


def _history(folder):
    """The latest commits again, each with the copies beside its own files."""
    copies = git(folder, "rev-parse", "refs/copies^{tree}").encode()
    log = git(folder, "log", "-z", "--first-parent", "--reverse", f"-{HISTORY + 1}", "--format=%T %ct %B", "main")
    for record in filter(None, log.encode().split(b"\0")):
        tree, time, message = record.split(b" ", 2)
        yield b"commit refs/grafted\n" + COMMITTER % int(time) + _data(message)
        yield b'M 040000 %s ""\nM 040000 %s copies\n' % (tree, copies)


def _data(content):
    return b"data %d\n%s\n" % (len(content), content)
