"""Whole reviews, as a maintainer reads them."""

from tests.support.review import land_on_main, review

TUNER = """
def run_round(variants, ledger):
    kept = []
    for variant in variants:
        if variant.failed:
            continue
        if variant.gain > 0:
            kept.append(variant)
    ledger.write(kept)
    return kept


def describe(variant):
    name = variant.name.title()
    return f"{name}: {variant.gain}"
"""
REFACTORED = """
def run_round(variants, ledger):
    kept = list(filter(is_gain, variants))
    ledger.write(kept)
    return kept


def is_gain(variant):
    return not variant.failed and variant.gain > 0
"""
DESCRIBE = TUNER[TUNER.index("def describe") :]


def test_a_refactor_with_a_conflict_a_false_name_and_wrong_counts(repo, tmp_path):
    repo.change({"tuner/round.py": TUNER}, {"tuner/round.py": REFACTORED, "tuner/text.py": DESCRIBE})
    timeouts = TUNER.replace("variant.failed", "variant.failed or variant.timed_out")
    first = land_on_main(repo, {"tuner/round.py": timeouts}, "Skip variants that time out (#41)")
    second = land_on_main(repo, {"tuner/round.py": timeouts.replace("> 0", "> 0.03")}, "Require a margin (#42)")
    description = tmp_path / "description.md"
    description.write_text(
        "Refactor the round\n\nExtracts `is_a_gain()` from `run_round`.\n\nProduction code: +6/−40.\n"
    )

    outcome = repo.pawl_process("review", "--description", description, "--format", "markdown")

    title, _, does, _, conflict, name, number, *rest = outcome.stdout.splitlines()
    added, removed = (
        sum(int(row.split()[side]) for row in repo.git("diff", "--numstat", "main...").splitlines()) for side in (0, 1)
    )
    assert (outcome.status, title) == (1, "### Review: failed, 3 findings to fix")
    assert all(part in conflict for part in ("`tuner/round.py`", "`run_round`", "#41", "#42", first[:7], second[:7]))
    assert "`is_a_gain`" in name
    assert "Did you mean `is_gain`?" in name
    assert f"Write “+{added}/−{removed}”" in number
    assert does.startswith(
        "**What it does:** Changes `run_round` (complexity 4 → 1) in `tuner/round.py`. Moves `describe`"
    )
    assert "rules checked" in rest[-1]
    assert f"pawl review --base {second[:12]}" in rest[-1]
    assert repo.git("status", "--porcelain") == ""


def test_the_summary_says_what_happened_to_each_unit(repo):
    repo.change({"round.py": TUNER}, {"round.py": REFACTORED, "text.py": DESCRIBE, "README.md": "Tuner\n"})
    summary = review(repo)["summary"]
    units = {unit["head"]["name"]: unit for unit in summary["units"]}
    assert {name: (unit["status"], unit["identical"]) for name, unit in units.items()} == {
        "run_round": ("changed", False),
        "is_gain": ("added", False),
        "describe": ("moved", True),
    }
    assert [
        (units["run_round"][side]["complexity"], units["run_round"][side]["length"]) for side in ("base", "head")
    ] == [(4, 9), (1, 4)]
    assert (summary["docs"], summary["production"]["files"]) == ({"added": 1, "removed": 0, "files": 1}, 2)


def test_a_docs_only_change_gets_two_lines(repo):
    repo.change({"README.md": "a\n"}, {"README.md": "b\n"})
    for output_format in ("text", "markdown"):
        title, footer = filter(None, repo.pawl("review", "--format", output_format).stdout.splitlines())
        assert title.endswith("Review: nothing blocks (docs +1/−1 in 1 file)")
        assert "Skipped" in footer


def test_odd_files_are_counted_as_git_counts_them_and_never_run(repo):
    repo.commit({"was a file.py": "x = 1\n", "dashes.txt": "-- a\n++ b\ndiff --git a b\n", "é.bin": b"\0\1"})
    repo.branch()
    repo.write({"was a file.py": None})
    (repo.path / "was a file.py").symlink_to("dashes.txt")
    runs = f"open({str(repo.path / 'ran')!r}, 'w')\n"
    repo.commit({"dashes.txt": "@@ c\nindex 1..2", "é.bin": b"\0\2", "broken.py": "def (\n", "setup.py": runs})
    result = review(repo, "")
    rows = [row.split("\t") for row in repo.git("diff", "--numstat", "main").splitlines()]
    added, removed = (sum(int(row[side]) for row in rows if row[side] != "-") for side in (0, 1))
    assert result["summary"]["production"] == {"added": added, "removed": removed, "files": 5}
    assert {skip["name"] for skip in result["skipped"]} == {"broken.py", "was a file.py"}
    assert not (repo.path / "ran").exists()


def test_a_saved_result_renders_in_every_format(repo, tmp_path):
    repo.change({"a.py": TUNER, "b.py": "from a import describe\n"}, {"a.py": REFACTORED})
    saved = repo.pawl("review", "--description", "-", "--format", "json", stdin="Adds `ghost_name`.").stdout
    (tmp_path / "saved.json").write_text(saved)
    for output_format in ("text", "markdown", "sarif", "github"):
        outcome = repo.pawl("report", tmp_path / "saved.json", "--format", output_format)
        assert (outcome.status, "b.py" in outcome.stdout) == (1, True), outcome.stderr
