"""Pawl's reading of C, C++, CUDA and HIP, beside Universal Ctags' functions and lizard's complexity and speed.

python scripts/benchmarks/native_peers.py REPOSITORY... [--differences]

It needs `ctags` on the PATH and `lizard` on Python's path, and reads the checked-out files. Two tools found the
same function if it starts or ends on the same line. Times are CPU seconds in one process, without the cache of facts,
taken file by file in turn.
"""

import argparse
import json
import re
import subprocess
import time
from collections import Counter, defaultdict
from pathlib import Path

import lizard

from pawlbot.code.cpp.language import CPP
from pawlbot.code.cpp.measuring import measure
from pawlbot.code.text import decode_text

# Left in, ctags takes these for the function's name.
IGNORED = "__launch_bounds__+,__attribute__+,__align__+,__cluster_dims__+,__maxnreg__+"


def sources(folder):
    listed = subprocess.run(["git", "ls-files", "-z"], cwd=folder, capture_output=True, text=True, check=True).stdout
    return [path for path in listed.split("\0") if CPP.owns(path) and (folder / path).is_file()]


def tagged(folder, paths):
    """By path, the functions that ctags finds, without lambdas."""
    options = ["--language-force=C++", "--kinds-C++=f", "--fields=+ne", "--extras=-{anonymous}", "-I", IGNORED]
    command = ["ctags", *options, "--output-format=json", "--sort=no", "-f", "-", "-L", "-"]
    output = subprocess.run(command, cwd=folder, input="\n".join(paths).encode(), capture_output=True, check=True)
    tags = defaultdict(list)
    for tag in map(json.loads, output.stdout.decode(errors="replace").splitlines()):
        if tag["_type"] == "tag" and not tag["name"].startswith("__anon"):
            tags[tag["path"]].append(tag)
    return tags


def is_kernel(tag, lines):
    """By the text between the previous declaration and the name."""
    before = re.sub(r"//.*", "", "\n".join(lines[max(0, tag["line"] - 8) : tag["line"]]))
    return "__global__" in re.split(r"[;{}]|#define.*", before.rpartition(tag["name"])[0])[-1]


def counterpart(tag, functions):
    around = (unit for unit in functions if unit.first_line <= tag["line"] <= unit.last_line)
    return next((unit for unit in around if tag["line"] <= unit.line or tag.get("end") == unit.last_line), None)


def compare_functions(path, functions, tags, lines, counts):
    matched = set()
    for tag in tags:
        unit, kernel = counterpart(tag, functions), is_kernel(tag, lines)
        counts.update(tags=1, kernels=kernel)
        if unit:
            matched.add(unit.line)
            counts.update(found=1, kernels_found=kernel and bool(unit.kernel_decorator))
        else:
            yield f"missed: {path}:{tag['line']} {tag['name']}"
    counts.update(units=len(functions), confirmed=sum(unit.line in matched for unit in functions))
    yield from (f"not in ctags: {path}:{one.line} {one.name}" for one in functions if one.line not in matched)


def compare_complexity(path, functions, theirs, counts):
    scores = {function.end_line: function.cyclomatic_complexity for function in theirs}
    for unit in functions:
        if unit.last_line in scores:
            counts.update(scored=1, agreed=scores[unit.last_line] == unit.complexity)
            if scores[unit.last_line] != unit.complexity:
                yield f"complexity: {path}:{unit.line} {unit.name} {unit.complexity}, lizard {scores[unit.last_line]}"


def compare(folder, counts):
    paths = sources(folder)
    tags = tagged(folder, paths)
    for path in paths:
        content = (folder / path).read_bytes()
        text = decode_text(content)
        start = time.process_time()
        facts = measure(content)
        middle = time.process_time()
        theirs = lizard.analyze_file.analyze_source_code("file.cpp", text).function_list
        counts.update(ours=middle - start, theirs=time.process_time() - middle, lines=text.count("\n"))
        counts.update(files=1, partial=bool(facts.unread or facts.problem))
        functions = [unit for unit in facts.units if unit.kind != "class"]
        yield from compare_functions(path, functions, tags[path], text.split("\n"), counts)
        yield from compare_complexity(path, functions, theirs, counts)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--differences", action="store_true", help="list each one")
    arguments = parser.parse_args()
    for folder in arguments.repositories:
        n = Counter()
        for difference in compare(folder, n):
            if arguments.differences:
                print(difference)
        print(
            f"{folder.name}: {n['files']:,} files ({n['partial']} read in part), {n['lines']:,} lines\n"
            f"  found {n['found']:,} of ctags' {n['tags']:,} functions ({n['found'] / n['tags']:.2%}), "
            f"and {n['kernels_found']} of its {n['kernels']} kernels\n"
            f"  ctags has {n['confirmed'] / n['units']:.2%} of Pawl's {n['units']:,}\n"
            f"  complexity equals lizard's for {n['agreed'] / n['scored']:.2%} of the {n['scored']:,} that both found\n"
            f"  {n['ours']:.2f} s against lizard's {n['theirs']:.2f} s: {n['theirs'] / n['ours']:.1f} times as fast"
        )


if __name__ == "__main__":
    main()
