"""An edit of comments or layout is the same code, so it earns a failure no second try."""

import pytest

from pawlbot.bot.analysis.cosmetic import is_same_program
from tests.bot.samples import POLICY, PROJECT, finish, start_run
from tests.bot.test_required_runs import required


@pytest.mark.parametrize(
    ("path", "before", "after", "same"),
    [
        ("a.py", "x = f(1,2)\n", "\ufeff# why\r\nx = f(\r\n    1, 2,\r\n)  # so\r\n", True),
        ("a.py", "def f():\n    return 'a'\n", 'def f():\n  """Says a."""\n  return "a"\n', True),
        ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n", False),
        ("a.py", "x = '# a'\n", "x = '# b'\n", False),
        ("a.py", "x = 1\n", "x = 1.0\n", False),
        ("a.py", "x = (\n", "x = (  # open\n", False),
        ("a.cu", "int f(){return 1;}", "// why\r\nint f() {\n  /* so\n */ return 1;\n}\n", True),
        ("a.cu", "#define N 4\n", "#define N \\\n  4 // four", True),
        ("a.cu", "#define N 4\nint a;\n", "#define N 4 int a;\n", False),
        ("a.cu", "#pragma unroll 2\n", "#pragma unroll 4\n", False),
        ("a.cu", 'puts("// a b");', 'puts("// a  b");', False),
        ("a.cu", "int n = 1'000; // it's\n", "int n = 1'000;\n", True),
        ("a.inl", "int a;", "int a; // why", True),
        ("a.yaml", "a: 1\n", "a: 1  # one\n", False),
    ],
)
def test_what_is_the_same_program(path, before, after, same):
    assert is_same_program(path, before.encode(), after.encode()) == same


def test_a_failure_outlasts_a_pass_until_more_than_a_comment_changes(start_bot):
    bot = start_bot("server", PROJECT | {"pawl.toml": POLICY.replace('paths = ["kernels/**"]', "")})
    pull, run = start_run(bot)
    finish(bot, pull, run, "fail")
    comments = {"kernels/decode.cu": "v2 // tuned\n", "app.py": f"# Routes.\n{PROJECT['app.py']}"}
    for files, colour in [(comments, "red"), ({"kernels/decode.cu": "v3 // tuned\n"}, "green")]:
        bot.push(pull, files)
        bot.label(pull, "run-bench")
        finish(bot, pull, bot.repo.dispatches[-1], "pass")
        assert required(pull) == colour
