"""Rows in code that the change edits, renames or moves."""

import pytest

from pawlbot.code.change import Change
from pawlbot.git.comparison import compare as compare_commits
from pawlbot.git.repository import open_repository
from pawlbot.profiles.comparison import compare
from pawlbot.profiles.edits import edits_of
from pawlbot.profiles.formats.folded import read_stacks
from pawlbot.profiles.model import ProfiledPair
from pawlbot.profiles.reading import read_runs
from pawlbot.report.document import Document
from pawlbot.report.markdown import to_markdown
from pawlbot.report.profile.comment import profile_blocks
from tests.support.repo import Repo
from tests.support.traces import STEP, write_runs

TOKENISE = "def {}(text):\n    words = text.split()\n    kept = [w for w in words if w]\n    return sorted(kept)\n"
SERVE = "def helper():\n    return 1\n\n\nclass App:\n    def serve(self):\n        return {}\n"
TRITON = "import triton\n\n\n@triton.autotune(configs=[{}])\n@triton.jit\ndef fused_moe_kernel(x):\n    x += 1\n"
CUDA = (
    "namespace ops {{\ntemplate <int N>\n__global__ void scan(float* x) {{ x[0] = {0}; }}\n}}\n"
    "__global__ void reduce_kernel(float* x) {{ x[1] = {0}; }}\n"
    "__device__ float act(float x) {{ return x * {0}; }}\n"
    "__global__ void act_kernel(float* x) {{ x[0] = act(x[0]); }}\n"
)


@pytest.fixture(scope="module")
def edits(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("edits") / "repo")
    base = {"text.py": TOKENISE.format("split"), "app.py": SERVE.format("helper()")}
    head = {"text.py": None, "lib/words.py": TOKENISE.format("tokenise"), "app.py": SERVE.format("helper() + helper()")}
    repo.change(
        {**base, "moe.py": TRITON.format(64), "scan.cu": CUDA.format(1)},
        {**head, "moe.py": TRITON.format(16), "scan.cu": CUDA.format(2)},
    )
    with open_repository(repo.path) as repository:
        return edits_of(Change(compare_commits(repository, "main", "HEAD")))


def comment(diff):
    return to_markdown(Document("Slower", profile_blocks(diff, "abc123")), repository_url="https://example.com/o/r")


def sampled(stacks):
    header = "# pawl: microseconds, tick=100, python"
    lines = ([f"App.serve (app.py:6);{stack} {time + run}" for stack, time in stacks.items()] for run in range(4))
    return [read_stacks([header, *run]) for run in lines]


@pytest.mark.parametrize(
    ("kernel", "ending"),
    [
        (
            "fused_moe_kernel",
            "This change edits it, at [`moe.py:6`](https://example.com/o/r/blob/abc123/moe.py?plain=1#L6).",
        ),
        ("void ops::scan<4>(float*)", "This change edits it, at [`scan.cu:3`]"),
        ("act_kernel(float*)", "This change edits it, at [`scan.cu:6`]"),
        ("void at::native::reduce_kernel<512>(float*)", "the same number of launches.\n"),
    ],
)
def test_a_kernel_links_to_its_source_if_the_change_edits_that(edits, tmp_path, kernel, ending):
    sides = (write_runs(tmp_path / str(time), {**STEP, kernel: time}) for time in (4000, 6000))
    assert ending in comment(compare(list(map(ProfiledPair, *map(read_runs, sides))), edits))


def test_a_renamed_and_moved_function_is_one_row_and_a_slower_helper_points_to_its_edited_caller(edits):
    base = sampled({"split (text.py:2)": 900_000, "helper (app.py:2)": 100_000})
    head = sampled({"tokenise (lib/words.py:2)": 900_000, "helper (app.py:2)": 200_000})
    diff = compare(list(map(ProfiledPair, base, head)), edits)
    assert [(row.name, row.formerly, row.blamed) for row in diff.rows] == [
        ("helper", (), True),
        ("tokenise", ("split",), False),
    ]
    assert diff.rows[1].place.path == "lib/words.py"
    assert "This change edits its caller `App.serve`, at [`app.py:6`]" in comment(diff)


def test_a_new_call_of_a_library_is_its_callers_time(edits):
    copying = "deepcopy (<stdlib>/copy.py:1)"
    base = sampled({"helper (app.py:2)": 900_000})
    head = sampled({"helper (app.py:2)": 900_000, copying: 50_000, f"{copying};_keep (<stdlib>/copy.py:9)": 60_000})
    text = comment(compare(list(map(ProfiledPair, base, head)), edits))
    assert "All of the added time is in `App.serve`: 0 → 110 ms a run" in text
    assert "Most of it is in its calls of `deepcopy`. This change edits it, at [`app.py:6`]" in text
