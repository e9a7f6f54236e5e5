"""Source code with known measurements, and short ways to ask the gate about it."""

NO_DEAD_CODE = '[rules]\ndead-code = "off"\n'


def branchy(name, complexity, *, word="value", first=0, indent="", arguments=None):
    """A function with this cyclomatic complexity. Another `word` or `first` makes unrelated code."""
    branches = [f"    if {word} == {n}: return '{word}', {n}" for n in range(first, first + complexity - 1)]
    lines = [f"def {name}({arguments or word}):", *branches, f"    return {word}"]
    return "".join(f"{indent}{line}\n" for line in lines)


def steps(name, count, *, word="total"):
    """A function without branches, of `count` significant lines after its first."""
    body = "".join(f"    {word} = {word} * {n} + len(str({word}))\n" for n in range(count - 1))
    return f"def {name}({word}):\n{body}    return {word}\n"


def gate(repo, *options):
    outcome = repo.pawl("gate", "--base", "main", "--format", "json", *options)
    assert outcome.status == {"pass": 0, "waived": 0, "fail": 1, "error": 2}[outcome.json["verdict"]]
    return outcome.json


def rows(result, metric, *fields):
    return [tuple(found[field] for field in fields) for found in result["findings"] if found["metric"] == metric]


def blockers(result):
    return sorted((found["metric"], found["path"], found["unit"]) for found in result["findings"] if found["blocking"])
