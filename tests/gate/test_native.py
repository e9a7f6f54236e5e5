"""C, C++, CUDA and HIP under the gate."""

import tomllib

import pytest

from tests.gate.samples import blockers, gate, rows

CC, COPY, FILE = "cyclomatic-complexity", "duplicate-code", "pawl-baseline.txt"
BOTH = '[gate]\nlanguages = ["python", "cpp"]\n'
LISTED = {"pawl.toml": BOTH}


def branchy(head, complexity, word="x"):
    branches = "".join(f"  if ({word} == {n}) return {word}_step({n});\n" for n in range(complexity - 1))
    return f"{head} {{\n{branches}  return {word};\n}}\n"


def kernel(name, lines, edited=()):
    body = "".join(f"  acc = acc * x[{n}] + {0 if n in edited else n}.5f;\n" for n in range(lines))
    return f"__global__ void {name}(float* x) {{\n  float acc = 0;\n{body}  x[0] = acc;\n}}\n"


def judged(repo, base, head):
    repo.change(base, head)
    return gate(repo)


def skipped(result):
    return {item["name"]: item["reason"] for item in result["skipped"]}


def test_an_unlisted_language_fails_nobody_and_listing_it_later_is_one_line(repo):
    repo.commit({"old.cu": branchy("int old(int w)", 30, "w")})
    repo.pawl("baseline", "update")
    written = (repo.path / FILE).read_text()
    head = {
        "a.hip": branchy("int f(int x)", 25),
        ".gitattributes": "old.cu linguist-generated",
        "big.h": "//\n" * 2**21,
    }
    result = judged(repo, {}, head)
    assert (rows(result, CC, "unit", "blocking"), blockers(result)) == ([("f", False)], [])
    assert "only notes until" in repo.pawl("gate", "--base", "main").stdout
    assert repo.pawl("baseline", "check").status == repo.pawl("baseline", "update", "--raise").status == 0
    assert (repo.path / FILE).read_text() == written
    assert "C++ files" in skipped(repo.pawl("baseline", "check", "--format", "json").json)

    repo.switch("main")
    repo.commit(LISTED)
    assert repo.pawl("baseline", "check").status == repo.pawl("baseline", "update").status == 0
    assert f"{CC} old.cu::old 30" in (repo.path / FILE).read_text()
    repo.commit({"b.cc": branchy("int g(int y)", 25, "y")})
    assert repo.pawl("baseline", "check").status == 1


@pytest.mark.parametrize(
    "settings",
    ['[gate]\nlanguages = ["python"]', f'{BOTH}[[gate.overrides]]\nlanguages = ["cpp"]\nlimits.arguments = 30'],
)
def test_dropping_a_language_or_raising_its_limits_loosens_policy(repo, settings):
    assert [metric for metric, *_ in blockers(judged(repo, LISTED, {"pawl.toml": settings}))] == ["policy"]


def test_kernels_and_launchers_are_not_judged_on_arguments_nor_bindings_on_length(repo):
    many = ", ".join(f"int a{n}" for n in range(12))
    source = f"__global__ void k({many}) {{}}\nvoid go({many}) {{ k<<<1, 1>>>(); }}\nstatic void plain({many}) {{}}\n"
    source += "PYBIND11_MODULE(ops, m) {\n" + "".join(f'  m.def("op{n}", op{n});\n' for n in range(150)) + "}\n"
    assert blockers(judged(repo, LISTED, {"a.cu": source})) == [("arguments", "a.cu", "plain")]
    assert "1 C++ file" in repo.pawl("gate", "--base", "main").stdout


def test_debt_follows_a_move_a_rename_a_new_signature_and_a_split(repo):
    first, second = branchy("int f(int x)", 25), branchy("int g(int y)", 60, "y")
    split = second.replace("  if (y == 30)", "  return rest(y);\n}\nint rest(int y) {\n  if (y == 30)")
    moved = f"namespace n {{\n{branchy('long Box::renamed(long x, bool flag)', 25)}}}\n"
    result = judged(repo, LISTED | {"a.cpp": first + second}, {"a.cpp": split, "b.cuh": moved})
    assert sorted(rows(result, CC, "unit", "status")) == [
        ("g", "improved"),
        ("n::Box::renamed", "moved"),
        ("rest", "improved"),
    ]


@pytest.mark.parametrize(
    "heads",
    [("int f(int x)", "int f(float x)"), ("template <> int f<1>(int x)", "template <> int f<2>(int x)")],
)
def test_one_overload_does_not_pay_for_another(repo, heads):
    one, other = heads
    base = {"a.cu": branchy(one, 30) + branchy(other, 22)}
    result = judged(repo, LISTED | base, {"a.cu": branchy(other, 29) + branchy(one, 21)})
    assert sorted(rows(result, CC, "base", "head", "blocking")) == [(22, 29, True), (30, 21, False)]


def test_debt_that_becomes_unreadable_is_listed_and_not_paid_and_its_repair_is_free(repo):
    whole = branchy("int f(int x)", 25) + branchy("int g(int y)", 25, "y")
    repo.commit(LISTED | {"a.cu": whole})
    repo.pawl("baseline", "update")
    result = judged(repo, {}, {"a.cu": whole.replace("(x == 3)", "(x == 3") + branchy("int h(int z)", 22, "z")})
    assert rows(result, CC, "unit", "status") == [("h", "new")]
    assert "`f` (line 1)" in skipped(result)["a.cu"]
    repo.pawl("baseline", "update")
    assert f"{CC} a.cu::f 25" in (repo.path / FILE).read_text()
    repo.commit({"a.cu": whole})
    assert repo.pawl("gate", "--base", "HEAD~", "--head", "HEAD").status == 0


@pytest.mark.parametrize(("lines", "blocks"), [(300, True), (40, False)])
def test_a_near_copy_of_a_kernel_blocks_only_if_it_is_long(repo, lines, blocks):
    base = LISTED | {"attn_sm80.cu": kernel("attn_sm80", lines)}
    result = judged(repo, base, {"attn_sm90.cu": kernel("attn_sm90", lines, edited=(5, 20))})
    assert rows(result, COPY, "path", "blocking") == [("attn_sm90.cu", blocks)]


def test_a_port_is_no_copy_but_a_copy_of_a_port_is(repo):
    source = kernel("scale", 30)
    result = judged(repo, LISTED | {"a.cu": source}, {"b.hip": source})
    assert (result["findings"], repo.pawl("baseline", "update", "--format", "json").json["entries"]) == ([], 0)
    repo.commit({"other.cpp": "#include <hip/hip_runtime.h>\n" + kernel("grow", 30)})
    [(problem,)] = rows(gate(repo), COPY, "problem")
    assert "a.cu" not in problem


def test_what_is_left_out_and_what_is_listed(repo):
    base = {"pawl.toml": f'{BOTH}exclude = ["vendor/"]\n'}
    names = ("vendor/a.cu", "tests/a.cu", "a_test.cc", "tests/shared.h")
    head = {name: branchy("int f(int x)", 25, f"x{n}") for n, name in enumerate(names)}
    head["port.hip"] = "// !!! This is a file automatically generated by hipify!!!\n" + branchy("int f(int x)", 25)
    head |= {"main.cc": '#include "tests/shared.h"\n', "lib.rs": "fn f() {}", "wide.h": "\0", "notes.txt": "hello"}
    head |= {"k.cu.in": "", "MANIFEST.in": "", "big.cu": "version https://git-lfs.github.com/spec/v1\nsize 9\n"}
    result = judged(repo, base, head)
    assert blockers(result) == [(CC, "tests/shared.h", "f")]
    assert sorted(skipped(result)) == ["big.cu", "k.cu.in", "lib.rs", "port.hip", "wide.h"]


def test_a_python_change_loads_no_native_parser(repo):
    code = "def f(x):\n" + "".join(f"    x = step(x, {n})\n" for n in range(15))
    repo.change(LISTED | {"a.cu": "void step(int x) { f(x); }"}, {"a.py": code})
    outcome = repo.pawl_process("gate", "--base", "main", env={"PYTHONVERBOSE": "1"})
    assert "pawlbot.code.python.measuring" in outcome.stderr and "tree_sitter" not in outcome.stderr


def test_init_lists_the_languages_that_it_finds_and_fits_native_limits_apart(repo):
    repo.commit({"README.md": ""})
    repo.commit({"a.cu": kernel("big", 700)})
    repo.pawl("init")
    settings = tomllib.loads((repo.path / "pawl.toml").read_text())["gate"]
    assert (settings["languages"], settings["limits"]) == (["cpp"], {})
    assert settings["overrides"][1]["limits"]["function-lines"] >= 704
    assert repo.pawl("gate").status == repo.pawl("baseline", "check").status == 0


def test_init_prints_the_lines_that_list_a_language_and_they_need_no_waiver(repo):
    repo.commit({"pawl.toml": "", "a.cu": kernel("k", 5), "a.py": ""})
    lines = repo.pawl("init", "--format", "json").json["to_add"]
    assert tomllib.loads(lines)["gate"]["languages"] == ["python", "cpp"]
    assert blockers(judged(repo, {}, {"pawl.toml": lines})) == []


def test_a_small_step_across_a_loosened_limit_is_a_note_once(repo):
    settings = {"pawl.toml": f"{BOTH}limits.{CC} = 40\n"}
    base, head = (
        {"a.cu": branchy("int f(int x)", f) + branchy("int g(int y)", g, "y")} for f, g in ((39, 25), (42, 42))
    )
    assert sorted(rows(judged(repo, settings | base, head), CC, "unit", "blocking")) == [("f", False), ("g", True)]
    repo.commit({"a.cu": head["a.cu"].replace("return x;", "return x ? 1 : 2;")})
    assert repo.pawl("gate", "--base", "HEAD~", "--head", "HEAD").status == 1


@pytest.mark.parametrize("opening", ["#ifdef USE_ROCM\n#include <hip/hip_fp16.h>\n#endif\n", "int chip_id;\n"])
def test_a_cuda_file_that_only_mentions_hip_is_no_port(repo, opening):
    result = judged(repo, LISTED | {"a.cu": kernel("scale", 30)}, {"b.cu": opening + kernel("grow", 30)})
    assert blockers(result) == [(COPY, "b.cu", "grow")]


def test_new_code_beside_a_parse_error_is_charged(repo):
    unpaired = "namespace n {\nint u() { return g(1); }\n%sEND_NAMESPACE\n"
    broken = branchy("int f(int x)", 25).replace("(x == 3)", "(x == 3")
    head = {"a.cu": unpaired % branchy("int g(int y)", 25, "y"), "b.cu": broken + branchy("int f(float z)", 25, "z")}
    result = judged(repo, LISTED | {"a.cu": unpaired % "", "b.cu": broken}, head)
    assert blockers(result) == [(CC, "a.cu", "n::g"), (CC, "b.cu", "f")]


def test_debt_that_moves_as_it_breaks_is_not_paid_nor_charged_as_it_moves_back(repo):
    whole = branchy("int f(int x)", 25)
    broken = {"a.cu": "int z;\n", "b.cu": "int q;\n" + whole.replace("(x == 3)", "(x == 3")}
    assert judged(repo, LISTED | {"a.cu": whole, "b.cu": "int q;\n"}, broken)["findings"] == []
    repo.commit({"a.cu": whole, "b.cu": "int q;\n"})
    assert repo.pawl("gate", "--base", "HEAD~", "--head", "HEAD").status == 0


def test_a_method_of_a_local_class_is_measured_apart(repo):
    source = f"int outer(int y) {{\n  struct Tile {{\n{branchy('int next(int x)', 25)}  }};\n  return y ? 1 : 2;\n}}\n"
    result = judged(repo, LISTED, {"a.cu": source})
    assert rows(result, CC, "unit", "line", "head") == [("outer::Tile::next", 3, 25)]


def test_an_example_program_gets_notes_unless_its_code_was_or_is_shipped(repo):
    base = LISTED | {"lib.cu": branchy("int f(int x)", 19), "pawl-baseline.txt": ""}
    repo.change(base, {"examples/run.cu": branchy("int main(int n)", 25, "n")})
    assert rows(gate(repo), CC, "blocking") == [(False,)]
    assert repo.pawl("baseline", "check").status == 0
    moved = {"lib.cu": '#include "examples/g.h"\n', "examples/f.cu": branchy("int f(int x)", 25)}
    repo.commit(moved | {"examples/g.h": branchy("int g(int y)", 25, "y")})
    assert [unit for *_, unit in blockers(gate(repo))] == ["f", "g"]


def test_a_table_may_become_generated_and_a_function_may_not(repo):
    table = "template <> struct config<90> : tuned<256, 4> {\n  static constexpr int items = 4;\n};\n"
    files = {"table.h": table, "logic.cu": branchy("int f(int x)", 5)}
    result = judged(repo, LISTED | files, {path: "// @generated\n" + text for path, text in files.items()})
    assert [(metric, path) for metric, path, _ in blockers(result)] == [("policy", "logic.cu")]
