"""A second language, small enough to fit here, gets the shared rules without a change to any of them."""

import re
import shutil
from pathlib import Path
from zlib import crc32

import pytest

import pawlbot
from pawlbot.code import language, store
from pawlbot.code.change import Change
from pawlbot.code.facts import MODULE, Facts, Unit, facts_from_json
from pawlbot.gate.baseline.survey import survey
from pawlbot.gate.run import run_gate
from pawlbot.git.comparison import compare
from pawlbot.git.repository import open_repository

SOURCE = Path(pawlbot.__file__).parent
STEPS = "".join(f"if step{number}: pass\n" for number in range(24))


def measure_toy(content):
    """A file is one function, a line is one statement, and `if` is a branch."""
    lines = content.decode().splitlines()
    size, hashes = len(lines), [crc32(line.encode()) for line in lines]
    module = Unit(MODULE, MODULE, "module", 1, 1, size, False, [], [], [], 1, size, 0, str(hashes), 0, size, [])
    main = module._replace(
        name="main", label="main", kind="function", arguments=0, complexity=1 + content.count(b"if ")
    )
    return Facts(
        definitions=[module, main],
        statements=hashes,
        patterns=hashes,
        statement_lines=list(range(1, size + 1)),
        identifiers=[" ".join(re.findall(r"\w+", line)) for line in lines],
    )


class Toy(language.Language):
    name = title = "toy"
    key = "cpp"
    suffix = ".toy"
    facts = store.Derivation(f"{__name__}:measure_toy", facts_from_json, Facts("too-large"), 10**9)
    words = store.Derivation("pawlbot.code.text:text_words", str, "", 10**9)

    def owns(self, path):
        return path.endswith(".toy")


TOY = Toy()


@pytest.fixture
def with_toy(monkeypatch):
    monkeypatch.setattr(language, "LANGUAGES", (*language.LANGUAGES, f"{__name__}:TOY"))
    language.languages.cache_clear()
    yield
    language.languages.cache_clear()


def test_a_new_language_gets_limits_copies_and_the_baseline_and_no_python_rule(repo, with_toy):
    settings = '[gate]\nlanguages = ["python", "cpp"]\nruff = ["F"]'
    base = {"pawl.toml": settings, "old.toy": STEPS, "a.py": "def _kernel(): ...\n"}
    head = repo.change(base, {"new.toy": STEPS + "launch _kernel\n"})
    with open_repository(repo.path) as repository:
        result = run_gate(Change(compare(repository, "main", head)))
        recorded = survey(repository, head).as_baseline()
    assert [(found.metric, found.path) for found in result.findings if found.blocking] == [
        ("cyclomatic-complexity", "new.toy"),
        ("duplicate-code", "new.toy"),
    ]
    metrics = ("cyclomatic-complexity", "duplicate-code")
    assert set(recorded) == {(metric, path, "main") for metric in metrics for path in ("old.toy", "new.toy")}


def test_one_blob_has_its_own_cached_facts_in_each_language(repo, with_toy):
    head = repo.change({}, {"a.py": STEPS, "a.toy": STEPS})
    for _ in ("cold", "warm"):
        with open_repository(repo.path) as repository:
            facts = Change(compare(repository, "main", head)).facts.head
        assert {path: [unit.name for unit in facts[path].units] for path in facts} == {"a.py": [], "a.toy": ["main"]}


def test_the_cache_key_covers_subpackages_and_libraries(tmp_path):
    copies = [shutil.copytree(SOURCE / "code", tmp_path / name) for name in ("same", "edited")]
    (copies[1] / "python" / "names" / "bindings.py").write_text("")
    same, edited = map(store._source_checksum, copies)
    assert store._source_checksum(SOURCE / "code") == same != edited
    assert store._tools_version(("radon",)) != store._tools_version(())


def test_shared_code_does_not_assume_python():
    files = [*SOURCE.glob("code/*.py"), *SOURCE.glob("gate/**/*.py"), *SOURCE.glob("config/*.py")]
    assumption = re.compile(r"""^ *(import ast|from ast |from pawlbot\.\S*python\b)|(?<!glob\("\*)\.py["'$]""", re.M)
    assert [file.name for file in files if file.parent.name != "python" and assumption.search(file.read_text())] == []
