"""The files that do the measuring. Where the sides' copies differ, so does their work."""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import NamedTuple

from pawlbot.code.paths import in_benchmark_folder, kind_by_name
from pawlbot.config.bench import Benchmark
from pawlbot.config.values import matching_paths
from pawlbot.git.comparison import Comparison
from pawlbot.git.overlay import with_files
from pawlbot.git.repository import Entry, Repository

_WORD = re.compile(r"""[^\s"'=<>|;&():,`]+""")
_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*|.*)", re.MULTILINE)
_CHECKOUT = re.compile(r"^\$\{?PAWL_CHECKOUT\}?/")
_SCRIPTS = (".py", ".sh", ".bash", "")


class Harness(NamedTuple):
    edited: tuple[str, ...]  # files that the base has, and the change edits, moves or deletes
    lent: tuple[str, ...]  # files that the base gets from the head
    base: str  # the base's commit, with those


def harness_of(comparison: Comparison, benchmark: Benchmark, *, new: bool) -> Harness:
    """A `new` benchmark has no earlier measure to keep to, so the base gets the head's edits too."""
    repository = comparison.repository
    at_base, at_head = (harness_files(repository, commit, benchmark) for commit in (comparison.base, comparison.head))
    if new:
        base_tree = repository.tree(comparison.base)
        lent = {path: entry for path, entry in at_head.items() if base_tree.get(path) != entry}
        return Harness((), tuple(sorted(lent)), with_files(repository, comparison.base, lent))
    edited = {file.base_path for file in comparison.files if file.base and file.base_path in at_base}
    lent = lacking_at_base(comparison, at_head, at_head)
    return Harness(tuple(sorted(edited)), tuple(sorted(lent)), with_files(repository, comparison.base, lent))


def lacking_at_base(comparison: Comparison, paths: Iterable[str], files: Mapping[str, Entry]) -> dict[str, Entry]:
    """Those of `paths` that the base may borrow from `files`. One that the change renamed is its own code."""
    renamed = {file.head_path for file in comparison.files if file.head_path != file.base_path}
    present = comparison.repository.tree(comparison.base)
    return {path: files[path] for path in paths if path in files and path not in present and path not in renamed}


def harness_among(benchmark: Benchmark, paths: Collection[str]) -> list[str]:
    """The paths that `inputs` selects. By default, those in a benchmark folder that the commands name."""
    if benchmark.inputs is not None:
        return matching_paths(benchmark.inputs, paths)
    candidates = [path for path in paths if in_benchmark_folder(path) and kind_by_name(path) != "docs"]
    named = named_paths(benchmark.every_command, benchmark.folder) if candidates else set()
    patterns = [pattern for name in filter(_leads_to_benchmarks, named) for pattern in (name, f"{name}/*")]
    return [path for path in candidates if path in named or any(fnmatchcase(path, each) for each in patterns)]


def harness_files(repository: Repository, commit: str, benchmark: Benchmark) -> dict[str, Entry]:
    """By default they include what the named scripts use from benchmark folders."""
    tree = repository.tree(commit)
    named = harness_among(benchmark, tree.keys())
    if benchmark.inputs is None:
        named = with_used_files(repository, tree, named, list(filter(in_benchmark_folder, tree)))
    return {path: tree[path] for path in named}


def named_paths(commands: Iterable[str], folder: str = ".") -> set[str]:
    """Each word of the commands as a path from the root, and as a module after `-m`. Most name no file."""
    text = "\n".join(commands)
    modules = [module.replace(".", "/") for module in re.findall(r"(?<!\S)-m\s+([\w.]+)", text)]
    words = [*_WORD.findall(text), *(module + end for module in modules for end in (".py", "/__main__.py"))]
    return {
        posixpath.normpath(_CHECKOUT.sub("", w) if _CHECKOUT.match(w) else posixpath.join(folder, w)) for w in words
    }


def with_used_files(
    repository: Repository, tree: Mapping[str, Entry], scripts: Iterable[str], candidates: Collection[str]
) -> list[str]:
    """The scripts, and the candidates that they import or name, however indirectly."""
    found, fresh = set(scripts), set(scripts)
    while fresh:
        readable = {path for path in fresh if tree[path].is_file and PurePosixPath(path).suffix in _SCRIPTS}
        texts = repository.read_blobs(tree[path].blob for path in readable).values()
        names = {name for text in texts for name in _file_names_in(text.decode(errors="replace"))}
        folders = {posixpath.dirname(path) for path in readable}
        fresh = {path for path in candidates if _is_used(path, names, folders)} - found
        found |= fresh
    return sorted(found)


def _leads_to_benchmarks(name: str) -> bool:
    return in_benchmark_folder(f"{name}/")


def _file_names_in(script: str) -> set[str]:
    modules = {f"{name}.py" for parts in _IMPORT.findall(script) for name in re.findall(r"\w+", " ".join(parts))}
    code = re.sub(r"(?m)(^|\s)#.*", "", script)
    return modules | {posixpath.basename(word) for word in _WORD.findall(code) if "." in word or "/" in word}


def _is_used(path: str, names: Collection[str], folders: Collection[str]) -> bool:
    """pytest loads a `conftest.py` unnamed. Namesakes in unrelated folders are told apart by the folder's name."""
    file = PurePosixPath(path)
    is_above = any(PurePosixPath(folder).is_relative_to(file.parent) for folder in folders)
    if file.name == "conftest.py":
        return is_above
    is_near = is_above or posixpath.dirname(str(file.parent)) in folders or f"{file.parent.name}.py" in names
    return file.name in names and is_near and kind_by_name(path) != "docs"
