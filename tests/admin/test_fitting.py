import tomllib

from tests.gate.samples import branchy

CC = "cyclomatic-complexity"


def history(repo, merges):
    """Ten merges: these, and then some that change no code."""
    repo.commit({"old.py": branchy("old", 80, word="w") + "old(1)\n"})
    for number in range(10):
        repo.commit(merges[number] if number < len(merges) else {"README.md": str(number)})


def added(name, complexity):
    return {f"{name}.py": branchy(name, complexity, word=name * 2) + f"{name}(1)\n"}


def test_limits_are_loosened_as_little_as_reaches_one_in_five(repo):
    history(repo, [added("a", 23), added("b", 26), added("c", 29), added("d", 30)])
    result = repo.pawl("init", "--format", "json").json
    assert (result["fitted"], result["history"]["blocked"]) == ([{"rule": CC, "limit": 26, "default": 20}], 2)
    text = (repo.path / "pawl.toml").read_text()
    assert tomllib.loads(text)["gate"]["limits"] == {CC: 26} and "# the default is 20" in text
    assert "b.py" not in (repo.path / "pawl-baseline.txt").read_text()
    assert repo.pawl("baseline", "check").status == repo.pawl("gate", "--label", "baseline-raise").status == 0
    again = repo.pawl("init", "--format", "json").json
    assert (again["fitted"], again["history"]) == ([], result["history"])


def test_strict_writes_the_defaults_and_the_replay_keeps_the_baseline_up(repo):
    history(repo, [{"old.py": branchy("old", value, word="w") + "old(1)\n"} for value in (84, 87, 90, 95)])
    result = repo.pawl("init", "--strict", "--format", "json").json
    assert (result["fitted"], result["history"]["latest"][CC]) == ([], repo.git("rev-parse", "HEAD~7"))
    assert result["history"]["blocked"] == 1


def test_faults_are_not_fitted_away_and_no_limit_passes_three_times_its_default(repo):
    long = {"long.py": "".join(f"print({n})\n" for n in range(1150))}
    history(repo, [{"x.py": "def _x(): ...\n"}, {"y.py": "def ("}, added("a", 61), long])
    report = " ".join(repo.pawl("init").stdout.split())
    settings = tomllib.loads((repo.path / "pawl.toml").read_text())
    assert "30% of recent merges would still have failed" in report
    assert (settings["gate"]["limits"], settings["review"]) == ({"module-lines": 1200}, {"size-limit": 1200})
    assert settings["rules"] == {}


def test_kernels_give_way_before_the_limits_of_other_code(repo):
    def kernel(name):
        return {f"{name}.py": "import triton\n@triton.jit\n" + branchy(name, 40, word=name * 2) + f"{name}(1)\n"}

    history(repo, [kernel("a"), kernel("b"), kernel("c"), added("d", 30)])
    result = repo.pawl("init", "--format", "json").json
    assert (result["spared_kernels"], result["fitted"], result["history"]["blocked"]) == (["triton.jit"], [], 1)
    repo.commit({})
    assert repo.pawl("baseline", "check").status == 0
    for change, status in ((kernel("e"), 0), (added("f", 21), 1)):
        repo.commit(change)
        assert repo.pawl("gate", "--base", "HEAD~", "--head", "HEAD").status == status


def test_kernels_that_fail_get_their_own_advice_and_an_override_that_works(repo):
    kernel = "import triton\n@triton.autotune([])\n@triton.jit\n" + branchy("kernel", 70)
    history(repo, [{"k.py": kernel}])
    commit = repo.git("log", "-1", "--format=%H", "--", "k.py")
    judge = ("gate", "--base", f"{commit}~", "--head", commit)
    assert 'decorators = ["triton.jit"]' in repo.pawl(*judge).stdout
    override = repo.pawl("init", "--format", "markdown").stdout.split("```")[1].partition("\n")[2]
    repo.commit({"pawl.toml": override})
    assert repo.pawl(*judge, "--policy", "HEAD").status == 0
