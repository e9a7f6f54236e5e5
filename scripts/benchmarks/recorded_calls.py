"""What recorded calls expose in a real project, what they report falsely, and what they cost.

python scripts/benchmarks/recorded_calls.py REPOSITORY PACKAGE --python PYTHON [--tests ARGUMENTS] [--seed 0] STEP

PYTHON has pytest, coverage.py and the project's dependencies. Nothing is written to the repository. Each result is
printed as one JSON object. The steps:

- plant COUNT: random small changes that the tests evaluate and still pass. Pawl has no part in this step.
- expose FILE: difftest on each change that `plant` printed, with the tests that execute its line.
- commits COMMIT...: each is compared with its parent. Read any difference, to tell whether it is one.
- identical COUNT: ten random executed functions gain a statement that does nothing. The CPU time of the whole
  difftest is taken with recording and without. Only this step measures coverage too, as a difftest does by default.
"""

import argparse
import ast
import json
import os
import random
import resource
import shlex
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

import coverage

SWAPS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.And: ast.Or,
    ast.Or: ast.And,
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
}
CONTEXTS = """
import os, coverage
name = ""
def pytest_runtest_setup(item):
    global name
    name = f"{os.path.relpath(item.path, item.config.invocation_params.dir)}::{item.nodeid.partition('::')[2]}"
    coverage.Coverage.current().switch_context(name)
def pytest_runtest_logreport(report):
    if report.failed:
        with open("failed.txt", "a") as file:
            print(name, file=file)
"""
# Fails a run in which the planted change was never reached, though its line was.
EVALUATED = """
import os
def pytest_sessionfinish(session):
    session.exitstatus = session.exitstatus or "EVALUATED" not in os.environ
"""
FUNCTIONS_TOUCHED = 10
SECONDS_FOR_A_MUTANT = 40
MARK = "__import__('os').environ.__setitem__('EVALUATED', '1')"


def mutated(node):
    """The source of a small change to this node, if there is one."""
    match node:
        case ast.BinOp(op=op) if type(op) in SWAPS:
            return f"({ast.unparse(ast.BinOp(node.left, SWAPS[type(op)](), node.right))})"
        case ast.BoolOp(op=op):
            return f"({ast.unparse(ast.BoolOp(SWAPS[type(op)](), node.values))})"
        case ast.Compare(ops=[op]) if type(op) in SWAPS:
            return f"({ast.unparse(ast.Compare(node.left, [SWAPS[type(op)]()], node.comparators))})"
        case ast.Constant(value=bool(value)):
            return repr(not value)
        case ast.Constant(value=int(value) | float(value)):
            return repr(value + 1)
        case ast.Constant(value=str(value)):
            return repr(value + "x")
        case ast.Return(value=value) if value and not isinstance(value, ast.Constant):
            return "return None"
        case ast.Expr(value=ast.Call()) | ast.AugAssign() | ast.Assign(targets=[ast.Attribute() | ast.Subscript()]):
            return "pass"
    return None


def inside(node):
    """The nodes of a statement, without docstrings, annotations and the parts of f-strings."""
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if not is_docstring and not isinstance(node, ast.JoinedStr | ast.FunctionDef | ast.ClassDef):
        yield node
        for child in ast.iter_child_nodes(node):
            if child is not getattr(node, "annotation", None):
                yield from inside(child)


def span(source, node):
    lines = source.splitlines(keepends=True)
    start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
    return start, sum(map(len, lines[: node.end_lineno - 1])) + node.end_col_offset


def replaced(source, start, end, text):
    return source[:start] + text.encode() + source[end:]


class Project:
    def __init__(self, options, scratch):
        self.options, self.scratch, self.root = options, scratch, scratch / "project"
        subprocess.run(["git", "clone", "-q", "--shared", options.repository, self.root], check=True)
        self.start = self.git("rev-parse", "HEAD")
        self.env = os.environ | {"PYTHONPATH": f"{self.root}/src:{self.root}:{scratch}", "PYTHONHASHSEED": "0"}
        self.random = random.Random(options.seed)

    def git(self, *arguments):
        command = ["git", "-c", "user.name=Pawl", "-c", "user.email=pawl@example.com", *arguments]
        return subprocess.run(command, cwd=self.root, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, files):
        for path, content in files.items():
            path.write_bytes(content)
        self.git("add", *map(str, files))
        self.git("commit", "-qm", "Change")
        commit = self.git("rev-parse", "HEAD")
        self.git("reset", "-q", "--hard", self.start)
        return commit

    def executed_functions(self):
        """Each with its file, and the passing tests that execute each line of that."""
        (self.scratch / "contexts.py").write_text(CONTEXTS)
        run = ["-m", "coverage", "run", "--rcfile=/dev/null", f"--include={self.options.package}/*", "--omit=*/tests/*"]
        command = [self.options.python, *run, "-m", "pytest", "-p", "contexts", *shlex.split(self.options.tests)]
        (self.root / "failed.txt").touch()
        subprocess.run(command, cwd=self.root, env=self.env, capture_output=True)
        failed = {"", *(self.root / "failed.txt").read_text().splitlines()}
        data = coverage.CoverageData(str(self.root / ".coverage"))
        data.read()
        for file in sorted(data.measured_files()):
            tests = {line: sorted(set(names) - failed) for line, names in data.contexts_by_lineno(file).items()}
            for node in ast.walk(ast.parse(Path(file).read_bytes())):
                if isinstance(node, ast.FunctionDef) and tests.get(node.body[-1].lineno):
                    yield Path(file), node, tests

    def difftest(self, base, head, tests, setting="coverage = false"):
        command = json.dumps(f"{self.options.python} -m pytest {tests}")
        settings = f"[difftest]\n{setting}\ntests.command = {command}\n"
        policy = self.commit({self.root / "pawl.toml": settings.encode()})
        commits = ["--base", base, "--head", head, "--policy", policy]
        before = cpu_seconds()
        pawl = [sys.executable, "-m", "pawlbot", "difftest", "--format", "json", *commits]
        result = json.loads(subprocess.run(pawl, cwd=self.root, stdout=subprocess.PIPE).stdout)
        return {
            "verdict": result["verdict"],
            "tests": result["tests"]["head_ran"],
            "problems": [problem["reason"] for problem in result["problems"]],
            "functions": sum(bool(call["compared"]) for call in result["calls"]),
            "calls": sum(call["compared"] for call in result["calls"]),
            "differing": [call["unit"] for call in result["calls"] if call["differing"]]
            + [file["record"]["name"] for file in result["files"]],
            "records": [call["records"] for call in result["calls"] if call["differing"]],
            "cpu": round(cpu_seconds() - before, 1),
        }

    def listed(self, tests):
        (self.scratch / "tests.txt").write_text("\n".join(tests))
        return f"@{self.scratch}/tests.txt"

    def survives(self, file, content, tests):
        (self.scratch / "evaluated.py").write_text(EVALUATED)
        command = [self.options.python, "-m", "pytest", "-xq", "--tb=no", "-p", "evaluated", self.listed(tests)]
        original = file.read_bytes()
        rewrite(file, content)
        try:
            done = subprocess.run(
                command, cwd=self.root, env=self.env, capture_output=True, timeout=SECONDS_FOR_A_MUTANT
            )
        except subprocess.TimeoutExpired:
            return False
        finally:
            rewrite(file, original)
        return done.returncode == 0

    def plant(self):
        sites = [
            (file, node, text, tests[node.lineno])
            for file, function, tests in self.executed_functions()
            for statement in function.body
            for node in inside(statement)
            if (text := mutated(node)) and tests.get(node.lineno)
        ]
        self.random.shuffle(sites)
        for file, node, text, tests in sites:
            source = file.read_bytes()
            place = span(source, node)
            marked = f"{MARK}; {text}" if isinstance(node, ast.stmt) else f"({MARK} or {text})"
            if self.survives(file, replaced(source, *place, marked), tests):
                path = str(file.relative_to(self.root))
                yield {"path": path, "line": node.lineno, "span": place, "text": text, "tests": tests}

    def expose(self, change):
        file = self.root / change["path"]
        head = self.commit({file: replaced(file.read_bytes(), *change["span"], change["text"])})
        found = self.difftest(self.start, head, self.listed(change["tests"]))
        return {"planted": f"{change['path']}:{change['line']} {change['text'][:60]}", **found}

    def identical(self, functions):
        files = {}
        chosen = self.random.sample(functions, min(FUNCTIONS_TOUCHED, len(functions)))
        for file, function, _ in sorted(chosen, key=lambda found: -found[1].body[-1].lineno):
            last = function.body[-1]
            lines = files.setdefault(file, file.read_bytes().splitlines(keepends=True))
            first = min(node.lineno for node in (last, *getattr(last, "decorator_list", ())))
            lines.insert(first - 1, b" " * last.col_offset + b"assert True\n")
        head = self.commit({file: b"".join(lines) for file, lines in files.items()})
        found, plain = (self.difftest(self.start, head, self.options.tests, it) for it in ("", "record = false"))
        return {"identical": len(chosen), **found, "cpu_without": plain["cpu"], "verdict_without": plain["verdict"]}


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def rewrite(file, content):
    file.write_bytes(content)
    for cached in file.parent.glob(f"__pycache__/{file.stem}.*"):
        cached.unlink()


def results(project, step, arguments):
    if step == "plant":
        return islice(project.plant(), int(arguments[0]))
    if step == "expose":
        return map(project.expose, map(json.loads, Path(arguments[0]).read_text().splitlines()))
    if step == "commits":
        return ({"commit": it, **project.difftest(f"{it}~", it, project.options.tests)} for it in arguments)
    functions = list(project.executed_functions())
    return (project.identical(functions) for _ in range(int(arguments[0])))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository")
    parser.add_argument("package", help="its folder in the repository")
    parser.add_argument("--python", required=True)
    parser.add_argument("--tests", default="", help="arguments for pytest")
    parser.add_argument("step", choices=["plant", "expose", "commits", "identical"])
    parser.add_argument("arguments", nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as scratch:
        for result in results(Project(options, Path(scratch).resolve()), options.step, options.arguments):
            print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
