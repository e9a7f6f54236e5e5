"""What a change does, in sentences."""

import pytest

from tests.support.review import numbered_lines, review


def steps(name, count=4):
    return "".join(f"    if job.{name}_{n}:\n        job.run_{name}({n})\n" for n in range(count))


def function(name, body=None):
    return f"def {name}(job):\n{body or steps(name)}\n\n"


WHOLE = function("promote", steps("check") + steps("store"))
SPLIT = function("promote", "    check(job)\n    store(job)\n") + function("check") + function("store")
FLAG = 'parser.add_argument("--fast", default={})\n'


@pytest.mark.parametrize(
    ("base", "head", "does"),
    [
        (
            {"a.py": WHOLE},
            {"a.py": SPLIT + FLAG.format(1)},
            ["Splits `promote` (complexity 9 → 1) into 3 functions.", "Adds the flag `--fast`."],
        ),
        (
            {"a.py": FLAG.format(1)},
            {"a.py": FLAG.format(2)},
            ["Edits `a.py`.", "Changes the default of `--fast` from `1` to `2`."],
        ),
        ({"a.py": function("old")}, {"a.py": function("new", steps("old"))}, ["Renames `old` to `new`."]),
        ({"a.py": function("run")}, {"a.py": None, "b.py": function("run")}, ["Moves `a.py` to `b.py`."]),
        ({"a.py": function("run")}, {"a.py": None}, ["Removes `run` from `a.py`."]),
        (
            {"a.py": function("run")},
            {"a.py": function("run", steps("run", 8)), "tests/test_a.py": function("test_run")},
            ["Changes `run` (complexity 5 → 9) in `a.py`.", "Adds 1 test."],
        ),
        (
            {},
            {"a.py": "class Pool:\n    def get(self): ...\n", "k.cu": numbered_lines(40)},
            ["Creates `k.cu`.", "Adds `Pool` to `a.py`."],
        ),
        (
            {"a.py": function("run")},
            {"a.py": function("run", "    probe(job)\n") + function("probe")},
            ["Adds `probe` to `a.py`.", "Changes `run` (complexity 5 → 1) in `a.py`."],
        ),
        (
            {"a.py": WHOLE},
            {"a.py": function("promote", steps("check") + "    store(job)\n") + function("store")},
            ["Extracts `store` from `promote` (complexity 9 → 5)."],
        ),
        (
            {"a.py": "class Old:\n  def run(job):\n" + steps("run"), "b.py": "class New: ...\n"},
            {"a.py": "class Old: ...\n", "b.py": "class New:\n  def run(job):\n" + steps("run")},
            ["Moves `Old.run` (now `New.run`) from `a.py` to `b.py`."],
        ),
        ({"a.py": function("run")}, {"a.py": "def run(:\n"}, ["Edits `a.py`."]),
    ],
)
def test_sentences(repo, base, head, does):
    repo.change(base, head)
    assert review(repo)["summary"]["does"] == does


def test_five_sentences_at_most_and_a_flag_is_among_them(repo):
    base = {"a.py": WHOLE + function("gone"), "b.go": "b\n", "c.go": numbered_lines(50, "c")}
    head = {"a.py": SPLIT + function("fresh") + FLAG.format(1), "b.go": "d\n", "c.go": None, "e.go": numbered_lines(50)}
    repo.change(base, head)
    does = review(repo)["summary"]["does"]
    assert (len(does), does[-1], "Edits `b.go`." in does) == (5, "Adds the flag `--fast`.", False)
