"""Reading C, C++, CUDA and HIP."""

import random

import pytest

from pawlbot.code.cpp.measuring import measure

SOURCE = """\
// Licence: café
#include <cuda.h>
#define OPEN(x) if (x) { \\
    go();
namespace a::b { namespace {
template <typename T, int N = 4>
__global__ void __launch_bounds__(128, 2) scale(T* __restrict__ x, int n = 3) {
  /* if (n) { */
  for (int i = 0; i < n; ++i)
    if (x[i] > 1'000 && n) x[i] = n ? '}' : 2;
    else if (n) { puts("if } \\" {"); puts(R"x(for )" })x"); }
}
}
template <> void Traits<cutlass::half_t>::run<8>(int) {}
struct ALIGN_TO(16) Box : public Base<int> {
 public:
  Box() : x{1}, y{Int<2>{}} { go(); }
  ~Box() override {}
  CUTLASS_DEVICE explicit operator std::size_t() const { return 1; }
  friend bool operator<(Box const& l, Box const& r = {}) { auto&& z = l; return z.x < r.x; }
  template <> void operator()<int>(int) {}
  int table[2] = {1, 2};
};
}
#ifdef __cplusplus
extern "C" {
#endif
int plain(void) { return 0; }
#if defined(WIDE)
void twin(long x) { go(x); }
void opened(long x) {
#else
void opened(int x) {
#endif
  go(x);
}
#ifndef WIDE
void twin(int x) { go(x); }
#endif
#ifdef __cplusplus
}
#endif
#if 0
void gone() { don't
#endif
static auto pick = [](int x) { return x ? 1 : 2; };
enum class Mode { kOne, kTwo };
TEST(Suite, Works) { go(); }
void start(float* x) {
  DISPATCH(x, "start", [&] { if (x) { scale<float><<<1, 2>>>(x); } });
}
void start_hip(float* x) { hipLaunchKernelGGL((scale<float>), 1, 2, 0, 0, x); }
"""


def units(source):
    return {unit.label: unit for unit in measure(source.encode()).units}


def test_every_kind_of_definition_has_a_name_of_its_own():
    facts = measure(SOURCE.encode())
    assert [(unit.label, unit.kind, unit.line) for unit in facts.units] == [
        ("a.b.scale", "function", 7),
        ("a.b.Traits<half_t>.run<8>", "method", 14),
        ("a.b.Box", "class", 15),
        ("a.b.Box.Box", "method", 17),
        ("a.b.Box.~Box", "method", 18),
        ("a.b.Box.operator size_t", "method", 19),
        ("a.b.Box.operator<", "method", 20),
        ("a.b.Box.operator()", "method", 21),
        ("plain", "function", 28),
        ("twin", "function", 30),
        ("opened", "function", 31),
        ("twin#2", "function", 38),
        ("pick", "function", 46),
        ("TEST(Suite,Works)", "function", 48),
        ("start", "function", 49),
        ("start_hip", "function", 52),
    ]
    assert (facts.units[1].name, facts.units[2].bases, facts.unread) == ("a.b.Traits.run", ["Base"], ())


def test_metrics_see_code_and_not_comments_or_literals():
    found = units(SOURCE)
    kernel, launcher = found["a.b.scale"], found["start"]
    assert (kernel.complexity, kernel.length, kernel.kernel_decorator) == (6, 5, "__global__")
    assert [(one.name, one.default) for one in kernel.parameters] == [("x", None), ("n", "3")]
    assert (launcher.complexity, launcher.nesting, launcher.calls) == (2, 1, ["DISPATCH", "scale"])
    assert [found[name].arguments for name in ("a.b.scale", "start", "start_hip", "plain")] == [None, None, None, 0]
    assert (found["a.b.Box.operator<"].complexity, found["a.b.Box.operator<"].arguments) == (1, 2)


@pytest.mark.parametrize(
    ("body", "depth"),
    [
        ("if (a) { x(); } else if (b) { y(); } else { z(); }", 1),
        ("for (;;) while (a) if (b) x();", 3),
        ("switch (a) { case 1: { if (b) { x(); } } }", 2),
        ("if (a) {} if (b) {} do { x(Int<1>{}); } while (c);", 1),
        ("if (a) {" * 3000 + "}" * 3000, 3000),
    ],
    ids=range(5),
)
def test_nesting(body, depth):
    assert units(f"void f() {{ {body} }}")["f"].nesting == depth


@pytest.mark.parametrize(
    "saved",
    [SOURCE.replace("\n", "\r\n").encode(), SOURCE.encode("utf-8-sig"), SOURCE.encode("latin-1"), SOURCE[:-1].encode()],
    ids=["crlf", "bom", "latin-1", "no last newline"],
)
def test_how_a_file_is_saved_changes_nothing(saved):
    assert measure(saved) == measure(SOURCE.encode())


def test_the_fingerprint_is_blind_to_layout_but_not_to_literals_or_directives():
    bodies = ['go(a, "x");', '\n  go( a,\n "x" ); // why\n', 'go(a, "y");', '\n#pragma unroll\ngo(a, "x");']
    first, same, *others = (units(f"void f() {{{body}}}")["f"].fingerprint for body in bodies)
    assert first == same and first not in others


@pytest.mark.parametrize("fault", ["if (x) {", "}", "go(x;", "int y = ;", "@@@", "go(x));"])
def test_an_error_spoils_only_its_own_function(fault):
    facts = measure(f"void a() {{\n  x();\n}}\nvoid b(int x) {{\n  {fault}\n}}\nvoid c() {{\n  x();\n}}\n".encode())
    assert [(unit.label, unit.length) for unit in facts.units] == [("a", 3), ("c", 3)]
    assert (facts.problem, facts.unread[0].name, facts.may_hide("b")) == (None, "b", True)


def test_a_comment_that_never_ends_hides_what_follows():
    facts = measure(b"void a() {}\n/* oops\nvoid b() {}\n")
    assert (facts.may_hide("a"), facts.may_hide("b")) == (False, True)


def test_damaged_source_always_gives_consistent_facts():
    chance = random.Random(0)
    for _ in range(300):
        text = SOURCE
        for _ in range(chance.randint(1, 6)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(["", *"{}()<>;\"'#\\é", "/*", "::"]) + text[at + chance.randrange(20) :]
        facts = measure(text.encode())
        assert list(facts.statement_lines) == sorted(facts.statement_lines)
        assert len({unit.label for unit in facts.units}) == len(facts.units)
        for unit in facts.units:
            assert 1 <= unit.first_line <= unit.line <= unit.last_line <= facts.module.length
            assert unit.start <= unit.stop <= len(facts.statements)
            assert unit.label.strip() == unit.label != "" and "::" not in unit.label and "\n" not in unit.label
