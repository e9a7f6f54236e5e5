"""The rules that hold for every kind of run: secrets, mended configurations, and footers."""

import re
import shlex

import pytest

SECRET = {"HF_TOKEN": "made-up-value"}
LABEL = ("--label", "baseline-raise")
PASS_ENV = 'pass-env = ["HF_TOKEN"]\n'
FILES = {
    "note.sh": 'echo "$HF_TOKEN" >> "$SEEN"',
    "run.sh": """echo '{"speed": 100}' > "$PAWL_OUT" """,
    "junit.sh": """echo '<testsuite><testcase name="works"/></testsuite>' > "$PAWL_OUT" """,
}


def benchmark(name="b", command="sh note.sh; sh run.sh {args}"):
    return f'[bench.{name}]\ncommand = "{command}"\nwarmup = 0\nmetrics.speed = {{ better = "higher" }}\n'


def proposer(name="tune", extra=""):
    table = f'[explore.{name}]\nbench = "quiet"\nspace."--x" = {{}}\nvariants = [{{ name = "y", args = "--y" }}]\n'
    return f"""{table}[explore.{name}.proposer]\ncommand = "sh note.sh; echo '{{\\"variants\\": []}}'"\n{extra}"""


QUIET = benchmark("quiet", "sh run.sh {args}")
ROUND = '[explore.tune]\nbench = "b"\nvariants = [{ name = "x", args = "--x" }]\n'
PROBE = '[difftest.tests]\nenabled = false\n[difftest.probes.p]\ncommand = "sh note.sh"\n'
SUITE = '[difftest.tests]\ncommand = "sh note.sh; sh junit.sh"\n'
EVERY_KIND = benchmark() + ROUND + PROBE
KINDS = ["bench", "explore", "difftest"]


@pytest.fixture(autouse=True)
def seen(tmp_path, monkeypatch):
    monkeypatch.setenv("PAWL_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("SEEN", str(tmp_path / "seen"))
    return tmp_path / "seen"


def run_with_secret(repo, seen, *arguments):
    """Whether any command got the secret, and the report."""
    seen.unlink(missing_ok=True)
    outcome = repo.pawl(*arguments, "--format", "markdown", env=SECRET)
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    return SECRET["HF_TOKEN"] in seen.read_text(), outcome.stdout


@pytest.mark.parametrize(
    ("command", "trusted", "proposed"),
    [
        ("bench b", QUIET, QUIET + benchmark() + PASS_ENV),
        ("bench", benchmark(), benchmark() + PASS_ENV),
        ("bench renamed", benchmark() + PASS_ENV, benchmark("renamed") + PASS_ENV),
        ("explore", QUIET, benchmark() + PASS_ENV + ROUND),
        ("explore", QUIET, QUIET + proposer(extra=PASS_ENV)),
        ("explore", QUIET + proposer(), QUIET + proposer(extra=PASS_ENV)),
        ("explore", QUIET + proposer(extra=PASS_ENV).replace("sh note.sh;", ""), QUIET + proposer(extra=PASS_ENV)),
        ("difftest", "", f"[difftest]\n{PASS_ENV}{PROBE}"),
        ("difftest", "", f"[difftest]\n{PASS_ENV}{SUITE}"),
    ],
    ids=[
        "new benchmark",
        "old benchmark",
        "renamed",
        "round",
        "new proposer",
        "old proposer",
        "edited",
        "probe",
        "suite",
    ],
)
def test_a_secret_that_a_change_names_needs_the_label(repo, seen, command, trusted, proposed):
    repo.change(FILES | {"pawl.toml": trusted}, {"pawl.toml": proposed})
    got_it, report = run_with_secret(repo, seen, *command.split(), "--base", "main")
    assert not got_it and "baseline-raise" in report
    assert run_with_secret(repo, seen, *command.split(), "--base", "main", *LABEL)[0]


@pytest.mark.parametrize(
    ("command", "text"),
    [("bench", benchmark() + PASS_ENV), ("explore --full", QUIET + proposer(extra=PASS_ENV))],
    ids=["benchmark", "proposer"],
)
def test_a_secret_comes_from_the_policy_and_not_from_a_stacks_parent(repo, seen, command, text):
    repo.change(FILES, {"pawl.toml": text})
    repo.branch("child")
    repo.commit({"notes": "harmless"})
    assert not run_with_secret(repo, seen, *command.split(), "--base", "change", "--policy", "main")[0]
    assert run_with_secret(repo, seen, *command.split(), "--base", "change")[0]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("mended_on", ["main", "change", "main change"])
def test_a_configuration_that_was_broken_at_the_merge_base_stops_no_run(repo, seen, kind, mended_on):
    repo.change(FILES | {"pawl.toml": "[bench"}, {"notes": "harmless"})
    for branch in mended_on.split():
        repo.switch(branch)
        repo.commit({"pawl.toml": EVERY_KIND}, f"Mend {branch}")
    outcome = repo.pawl(kind, "--base", "main", "--head", "change")
    assert (outcome.status, seen.exists()) == (0, True), outcome.stderr


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("at_base", [EVERY_KIND, "[bench"], ids=["by the change", "on both sides"])
def test_a_configuration_that_is_still_broken_is_an_error(repo, kind, at_base):
    repo.change(FILES | {"pawl.toml": at_base}, {"pawl.toml": "[bench"})
    outcome = repo.pawl(kind, "--base", "main")
    assert (outcome.status, "pawl.toml" in outcome.stderr) == (2, True)


def test_a_benchmark_that_the_policy_has_dropped_is_not_the_changes_own(repo):
    repo.change(FILES | {"pawl.toml": QUIET + benchmark()}, {"notes": "harmless"})
    repo.switch("main")
    repo.commit({"pawl.toml": QUIET})
    result = repo.pawl("bench", "--head", "change", "--plan", "--format", "json").json
    assert [planned["name"] for planned in result["plan"]] == ["quiet"]


@pytest.mark.parametrize("command", ["bench", "bench b", "explore", "difftest p"])
def test_the_footers_command_reproduces_the_report(repo, command):
    def report(*arguments):
        text = repo.pawl(*arguments, "--format", "markdown").stdout
        text = re.sub(r"peak memory .* CPU time .*", "what the run used", text)  # no two runs use the same
        return text.rpartition("<sub>")[0], re.findall(r"`pawl ([^`]*)`", text)[-1]

    unaffected = QUIET + 'paths = ["kernels/"]\n'
    redefined = EVERY_KIND.replace("sh note.sh", "true")
    repo.change(FILES | {"pawl.toml": EVERY_KIND + unaffected}, {"pawl.toml": redefined + unaffected})
    body, footer = report(*command.split(), "--base", "main", *LABEL)
    assert body and "--label baseline-raise" in footer
    assert report(*shlex.split(footer)) == (body, footer)
