import json

import jsonschema
import pytest

from tests.gate.samples import NO_DEAD_CODE, branchy
from tests.support.extras import need_file

PATH = "a b,c.py"


@pytest.fixture
def failing(repo):
    base = {"pawl.toml": NO_DEAD_CODE, PATH: branchy("f", 21) + branchy("g", 25, word="w") + branchy("h", 22, word="z")}
    repo.change(base, {PATH: branchy("f", 22) + branchy("g", 2, word="w") + branchy("h", 22, word="z")})
    return repo


@pytest.mark.parametrize("output_format", ["text", "markdown"])
def test_a_failure_says_where_how_much_and_what_to_do(failing, tmp_path, output_format):
    report = failing.pawl("gate", "--format", output_format).stdout
    assert "failed, 1 finding to fix" in report.splitlines()[0]
    for part in (f"{PATH}:1", "21 → 22, limit 20", "Move some branches", "25 → 2", "Outside this change"):
        assert part in report
    (tmp_path / "saved.json").write_text(failing.pawl("gate", "--format", "json").stdout)
    assert failing.pawl("report", tmp_path / "saved.json", "--format", output_format).stdout == report


def test_a_clean_result_is_two_lines_and_writes_nothing(repo):
    repo.change({}, {"a.py": "print()\n"})
    assert len([line for line in repo.pawl("gate").stdout.splitlines() if line]) == 2
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_workflow_commands_escape_the_path(failing):
    (line,) = failing.pawl("gate", "--format", "github").stdout.splitlines()
    assert line.startswith("::error file=a b%2Cc.py,line=1,title=cyclomatic-complexity::`f` 21 → 22")


def test_sarif_points_at_the_line(failing):
    (result,) = failing.pawl("gate", "--format", "sarif").json["runs"][0]["results"]
    assert (result["ruleId"], result["level"]) == ("cyclomatic-complexity", "error")
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%20b%2Cc.py"


def test_sarif_is_valid_against_its_schema(failing):
    schema = json.loads(need_file("sarif-2.1.0.json").read_text())
    failing.write({"pawl-baseline.txt": ""})
    for command in (["gate", "--label", "baseline-raise"], ["baseline", "check"]):
        jsonschema.validate(failing.pawl(*command, "--format", "sarif").json, schema)


def test_the_footer_of_a_waived_report_reproduces_it(repo):
    repo.change({"a.py": "print(1)\n"}, {"a.py": "import os\nprint(2)\n"})
    report = repo.pawl("gate", "--label", "baseline-raise").stdout
    assert repo.pawl(*report.rpartition("· pawl ")[2].split()).stdout == report
