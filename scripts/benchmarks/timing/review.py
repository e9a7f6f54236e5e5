"""`pawl review` on wide changes and long descriptions. A typical pull request is timed with the gate."""

from itertools import count

from timing.measuring import PAWL, measure_cold
from timing.projects import commit, new_repository
from timing.table import Row

LONGEST_DESCRIPTION = 65_000
CLAIMS = (
    "Adds `ghost_{n}` in `pkg/gone_{n}.py`, removes `step_{n}` and is +{n}/-7 lines. "
    "`Class{n}.run_{n}` and `m{n}.x_y`: `step_{n}` is {n} lines, complexity 9 → {n}. "
)
# What would make a pattern backtrack, or a Markdown parser go quadratic.
AWKWARD = (
    "a_b ", "a/", "1,", "+1 ", "net ", "complexity ", "the new ",
    "`", '"', "[", "[a](", "*a ", "> ", "- ", "<!--", "|a", "\n", " ",
)  # fmt: skip


def rows(plan):
    for size, files in plan.scaled(5, 1000):
        folder = new_repository(plan.scratch, _modules(files, "old", "a"))
        commit(folder, _modules(files, "new", "a, b"))
        yield Row("`review`, 65,000 characters of claims", f"{files:,} changed files", _review(folder, CLAIMS))
        if size == "small":
            cost, piece = max((_review(folder, piece), piece) for piece in AWKWARD)
            case = f"`review`, the slowest of {len(AWKWARD)} repeated patterns"
            yield Row(case, f"{files:,} changed files", cost, f"`` {piece!r} ``")


def _modules(files, name, parameters):
    """Every module renames a function and changes a signature that the next one uses."""
    return {
        f"pkg/m{n}.py": f"from pkg.m{after} import old_{after}, step_{after}\n"
        f"def {name}_{n}(a):\n    x = a + {n}\n    return step_{after}(x)\n"
        f"def step_{n}({parameters}):\n    return a\n"
        for n in range(files)
        for after in [(n + 1) % files]
    }


def _review(folder, piece):
    description, pieces = folder / ".git/description.md", (piece.format(n=n) for n in count())
    description.write_text("".join(next(pieces) for _ in range(LONGEST_DESCRIPTION))[:LONGEST_DESCRIPTION])
    return measure_cold([PAWL, "review", "--base", "HEAD^", "--head", "HEAD", "--description", description], folder)
