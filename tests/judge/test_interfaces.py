"""The bot, the Action and the command give one report for a pull request, and so does the command in its footer."""

import json
import re
import shlex
import sys

import pytest

from pawlbot.admin.workflows import workflow_files
from tests.bot.harness import hosted_bot
from tests.support.repo import Repo, invoke_pawl

POLICY = """
[gate.limits]
cyclomatic-complexity = 3

[review]
size-note = 30
size-limit = 40

[rules]
dead-code = "off"
open-overlap = "off"

[bot]
long-lived = ["release/*"]
comment = "always"
"""
LAX = {"pawl.toml": POLICY.replace("complexity = 3", "complexity = 30")}
DOCS = {"README.md": "A good project\n"}
READ_ONLY = {"contents": "read", "pull_requests": "read", "actions": "read"}
EXIT_STATUS = {"pass": 0, "waived": 0, "fail": 1, "error": 2}
SCENARIOS = []


def debt(name, complexity=5):
    branches = "".join(f"    if {name}_value == {case}:\n        return {case}\n" for case in range(complexity - 1))
    return {f"{name}.py": f"def {name}({name}_value):\n{branches}    return -1\n"}


def lines(name, count):
    return {f"{name}.c": "".join(f"int {name}{number};\n" for number in range(count))}


def scenario(gate, review="pass", *, action=True):
    """A function that opens a pull request. It returns that, and the options that a person would give the command."""

    def register(arrange):
        SCENARIOS.append(pytest.param(arrange, gate, review, action, id=arrange.__name__))
        return arrange

    return register


def labelled(bot, files, label, **details):
    pull = bot.open(files, **details)
    bot.label(pull, label)
    return pull, ["--label", label, "--waived-at", pull.head]


def waived_by_key(bot, files, rule, **details):
    pull = bot.open(files, **details)
    key = re.search(rf"{rule}:[0-9a-f]{{8}}", bot.text(pull))[0]
    bot.say(pull, f"/pawl waive {key} It is meant.")
    return pull, ["--waive", f"{key}@{pull.head}"]


@scenario("fail", "fail")
def plain_debt_and_a_false_claim(bot):
    return bot.repo.open_pull(debt("route"), body="Adds `helpers/missing.py`."), []


@scenario("pass")
def policy_loosened_since_the_branch_began(bot):
    pull = bot.repo.open_pull(debt("route"))
    bot.repo.push("main", LAX)
    return pull, []


@scenario("fail")
def stacked_on_a_parent_that_loosens_policy(bot):
    bot.repo.push("parent", LAX)
    return bot.repo.open_pull(debt("route"), base="parent"), ["--policy", "origin/main"]


@scenario("pass")
def retargeted_after_a_squash(bot):
    parent = bot.repo.open_pull(debt("route") | lines("a", 50), branch="parent")
    child = bot.repo.open_pull(DOCS, base="parent")
    parent.merge("squash")
    child.retarget("main")
    return child, []


@scenario("fail", "fail")
def retargeted_and_undoing_the_squashed_parents_gain(bot):
    bot.repo.push("main", debt("route", 9))
    parent = bot.repo.open_pull(debt("route", 2), branch="parent")
    child = bot.repo.open_pull(debt("route", 6), base="parent")
    parent.merge("squash")
    child.retarget("main")
    return child, []


@scenario("pass")
def a_backport(bot):
    bot.repo.push("release/1", DOCS)
    bot.repo.push("main", debt("route"))
    return bot.repo.open_pull(debt("route"), base="release/1"), []


@scenario("fail")
def a_backport_with_debt_of_its_own(bot):
    bot.repo.push("release/1", DOCS)
    bot.repo.push("main", debt("route"))
    return bot.repo.open_pull(debt("route") | debt("own"), base="release/1"), []


@scenario("pass", "waived")
def a_release_merge(bot):
    bot.repo.push("release/1", debt("hotfix") | lines("a", 50))
    return bot.repo.open_pull(None, branch="release/1"), []


@scenario("waived")
def a_merge_of_the_default_branchs_policy_into_a_release(bot):
    bot.repo.push("release/1", DOCS)
    bot.repo.push("main", LAX | debt("route"))
    bot.repo.set_branch("catch-up", bot.repo.head)
    return bot.repo.open_pull(None, branch="catch-up", base="release/1"), []


@scenario("fail")
def a_merge_of_a_branch_that_is_not_long_lived(bot):
    bot.repo.push("feature/1", debt("route"))
    return bot.repo.open_pull(None, branch="feature/1"), []


@scenario("waived")
def the_label_at_a_commit_that_a_force_push_replaced(bot):
    pull, options = labelled(bot, debt("route"), "baseline-raise")
    pull.push(debt("route") | DOCS, start=pull.base)
    return pull, options


@scenario("fail")
def the_label_outgrown(bot):
    pull, options = labelled(bot, debt("route"), "baseline-raise")
    pull.push(debt("later"))
    return pull, options


@scenario("fail", action=False)
def the_label_given_against_another_base(bot):
    parent = bot.repo.push("parent", debt("inherited"))
    pull, _ = labelled(bot, debt("route"), "baseline-raise", base="parent")
    pull.retarget("main")
    return pull, ["--label", "baseline-raise", "--waived-at", f"{parent}..{pull.head}"]


@scenario("pass", "waived")
def a_size_exception_at_an_earlier_commit(bot):
    pull, options = labelled(bot, lines("a", 50), "size-exception")
    pull.push(lines("b", 5))
    return pull, options


@scenario("pass", "fail")
def a_size_exception_outgrown(bot):
    pull, options = labelled(bot, lines("a", 50), "size-exception")
    pull.push(lines("b", 20))
    return pull, options


@scenario("waived", action=False)
def a_gates_key_at_an_earlier_commit(bot):
    pull, options = waived_by_key(bot, debt("route"), "cyclomatic-complexity")
    pull.push(DOCS)
    return pull, options


@scenario("fail", action=False)
def a_gates_key_outgrown(bot):
    pull, options = waived_by_key(bot, debt("route"), "cyclomatic-complexity")
    pull.push(debt("route", 7))
    return pull, options


@scenario("pass", "waived", action=False)
def a_reviews_key_at_an_earlier_commit(bot):
    pull, options = waived_by_key(bot, DOCS, "absent-name", body="Adds `helpers/missing.py`.")
    pull.push(lines("a", 1))
    return pull, options


@scenario("error", "error")
def broken_policy(bot):
    bot.repo.push("main", {"pawl.toml": "[gate]\nexclud = []\n"})
    return bot.repo.open_pull(DOCS), []


@scenario("fail", "fail")
def a_new_binary_file_and_a_syntax_error(bot):
    return bot.repo.open_pull({"blob.py": "\0\1\2", "broken.py": "def (:\n"}), []


@scenario("waived", "waived")
def a_syntax_error_under_the_label(bot):
    pull, options = labelled(bot, {"broken.py": "def (:\n"}, "baseline-raise")
    pull.push(DOCS)
    return pull, options


@scenario("error", "error")
def newer_syntax(bot):
    if sys.version_info >= (3, 14):
        pytest.skip("this Python parses template strings")
    return bot.repo.open_pull({"new.py": 'print(t"{1}")\n'}), []


@scenario("error", "error")
def nesting_past_the_parsers_limit(bot):
    return bot.repo.open_pull({"deep.py": f"x = {'(' * 300}1{')' * 300}\n"}), []


def reports(markdown):
    """The gate's and the review's part of a comment, without what only the bot knows: the last review, and `/pawl`."""
    only_the_bots = r" \((new|holds)\)|Since the last review: .*\n\n| · to dismiss a finding: .*REASON(`|</code>)"
    parts = re.split(r"(?m)^(?=#+ )", re.sub(only_the_bots, "", markdown))
    return {found[1].lower(): part.strip() for part in parts if (found := re.match(r"#+ (Gate|Review):", part))}


def without_links(markdown):
    """The command does not know the repository's address."""
    return re.sub(r"\[(`[^`]+`)\]\(http[^)]+\)", r"\1", markdown)


def run_action(bot, folder):
    event = [event for event in bot.github.hooks.events if event.name == "pull_request"][-1]
    job = bot.repo.actions_environment(event.name, event.payload, permissions=READ_ONLY)
    files = {name: folder / name for name in ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT")}
    invoke_pawl("job", "check", cwd=folder, env=job | {name: str(path) for name, path in files.items()})
    summary, output = (path.read_text() for path in files.values())
    return summary, output.strip().removeprefix("verdict=")


@pytest.fixture
def bot(github, tmp_path):
    files = {"pawl.toml": POLICY, "README.md": "A project\n", **workflow_files("gate")}
    with hosted_bot(github, "server", tmp_path / "mirrors", files) as hosted:
        yield hosted


@pytest.mark.parametrize(("arrange", "gate", "review", "action"), SCENARIOS)
def test_every_interface_gives_the_same_report(bot, tmp_path, arrange, gate, review, action):
    pull, options = arrange(bot)
    bot.settle()
    worst = min(gate, review, key=["error", "fail", "waived", "pass"].index)
    assert pull.checks["Pawl"].conclusion == ("failure" if EXIT_STATUS[worst] else "success"), bot.text(pull)
    shown = reports(bot.text(pull))
    assert set(shown) == (set() if worst == "error" else {"gate", "review"})

    if action:
        summary, verdict = run_action(bot, tmp_path)
        assert (verdict, reports(summary)) == (worst, shown)

    clone = Repo(tmp_path / "clone")
    Repo(tmp_path).git("clone", "--quiet", bot.repo.store.path, clone.path)
    (clone.path / "FILE").write_text(f"{pull.title}\n\n{pull.body or ''}")
    typed = ["--base", f"origin/{pull.base_ref}", "--head", pull.head, *options]
    for name, verdict, inputs in (("gate", gate, []), ("review", review, ["--description", "FILE"])):
        outcome = clone.pawl(name, *typed, *inputs, "--format", "json")
        assert (outcome.json["verdict"], outcome.status) == (verdict, EXIT_STATUS[verdict]), outcome.stdout
        if name in shown:
            saved = clone.pawl("report", "-", "--format", "markdown", stdin=outcome.stdout)
            footer = re.search(rf"pawl ({name} --base [^`<]+)", shown[name])[1]
            repeated = clone.pawl(*shlex.split(footer), "--format", "markdown")
            assert reports(saved.stdout) == reports(repeated.stdout)
            if name == "review" and "unparsable" in saved.stdout:  # beside the gate, it leaves those to the gate
                assert ("unparsable" in shown["gate"], "unparsable" in shown["review"]) == (True, False)
                assert "the gate lists them" in shown["review"]
            else:
                assert reports(saved.stdout) == {name: without_links(shown[name])}


def test_a_commit_that_is_already_merged_answers_for_its_own_debt(repo):
    repo.commit({"pawl.toml": POLICY})
    repo.commit(debt("route"))
    assert repo.pawl("gate", "--base", "HEAD~1").status == 1
    assert repo.pawl("gate", "--base", "HEAD~1", "--default-branch", "main").status == 0


def test_a_release_branch_is_trusted_only_as_far_as_it_was_pushed(repo, tmp_path):
    repo.commit({"pawl.toml": POLICY})
    repo.git("branch", "release/1")
    clone = Repo(tmp_path / "clone")
    repo.git("clone", "--quiet", ".", clone.path)
    clone.switch("release/1")
    clone.commit(debt("hotfix"))
    assert clone.pawl("gate").status == 1
    clone.git("push", "--quiet")
    assert clone.pawl("gate").status == 0


def test_the_footer_of_staged_work_repeats_it(repo):
    repo.commit({"pawl.toml": POLICY})
    repo.write(debt("staged"))
    repo.git("add", "--all")
    repo.write(debt("unstaged"))
    report = repo.pawl("gate", "--staged", "--format", "markdown").stdout
    footer = re.search(r"pawl (gate --base [^`<]+)", report)[1]
    assert repo.pawl(*shlex.split(footer), "--format", "markdown").stdout == report


def test_a_waived_result_that_was_saved_without_terms_keeps_the_label_in_its_footer(repo):
    repo.change({"pawl.toml": POLICY}, debt("route"))
    saved = repo.pawl("gate", "--label", "baseline-raise", "--format", "json").json
    del saved["terms"]
    assert "--label baseline-raise" in repo.pawl("report", "-", stdin=json.dumps(saved)).stdout


def test_a_footer_has_room_for_many_waivers(repo):
    given = repo.change({"pawl.toml": POLICY}, {path: text for n in range(30) for path, text in debt(f"f{n}").items()})
    repo.commit(DOCS)
    keys = [finding["key"] for finding in repo.pawl("gate", "--format", "json").json["findings"]]
    report = repo.pawl("gate", *(f"--waive={key}@{given}" for key in keys), "--format", "markdown").stdout
    footer = re.search(r"pawl (gate --base [^`<]+)", report)[1]
    assert "passed, 30 waived" in report
    assert repo.pawl(*shlex.split(footer), "--format", "markdown").stdout == report


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--waive", "baseline-raise"], "--label"),
        (["--waive", "dead-code:0123abcd@nowhere"], "Unknown ref `nowhere`"),
        (["--label", "baseline-raise", "--waived-at", "main.."], "Unknown ref"),
        (["--long-lived", "main"], "--default-branch"),
        (["--waived-size", "5"], "--label size-exception"),
    ],
)
def test_a_waiver_that_makes_no_sense_is_refused(repo, options, cause):
    repo.commit(DOCS)
    outcome = repo.pawl("review", *options)
    assert (outcome.status, cause in outcome.stderr) == (2, True), outcome.stderr
