"""CUDA and C++ in the review: what a change does, conflicts, and the description's claims."""

import pytest

from tests.support.review import found, land_on_main, review

KERNELS = """namespace lib {
template <typename T>
__global__ void scale_kernel(T* x, int n) {
  // one thread for each element
  int i = threadIdx.x;
  if (i < n) x[i] *= 2;
}

__global__ void shift_kernel(float* x) {
  x[0] += 1;
  x[1] += 2;
  x[2] += 3;
  x[3] += 4;
}

struct Plan {
  int tile_count() { return 4; }
};
}
"""
EDITED = KERNELS.replace("x[i] *= 2;", "x[i] *= 3;\n  if (n > 8) x[0] = 0;")
NEW_KERNEL = "namespace lib {\n__global__ void zero_kernel(float* x) { x[0] = 0; }\n}\n"


def test_kernels_are_in_what_it_does_and_in_the_table(repo):
    repo.change({"csrc/ops.cu": KERNELS}, {"csrc/ops.cu": EDITED, "csrc/zero.hip": NEW_KERNEL})
    summary = review(repo)["summary"]
    assert sorted(summary["does"]) == [
        "Adds `lib::zero_kernel` to `csrc/zero.hip`.",
        "Changes `lib::scale_kernel` in `csrc/ops.cu`.",
    ]
    (changed,) = [unit for unit in summary["units"] if unit["status"] == "changed"]
    assert (changed["base"]["complexity"], changed["head"]["complexity"]) == (2, 3)


def test_a_new_type_of_parameter_and_a_specialisation_are_named(repo):
    head = KERNELS.replace("int n", "int64_t n") + "template <> void fill<half>(half* x) { *x = 0; }\n"
    repo.change({"ops.cu": KERNELS}, {"ops.cu": head})
    does = sorted(review(repo)["summary"]["does"])
    assert does == ["Adds `fill<half>` to `ops.cu`.", "Changes `lib::scale_kernel` in `ops.cu`."]


def test_a_function_that_stops_parsing_is_not_called_removed_and_blocks_nothing(repo):
    repo.change({"csrc/ops.cu": KERNELS}, {"csrc/ops.cu": KERNELS.replace("x[1] += 2;", "if (x[1] { += 2;")})
    result = review(repo)
    assert [unit for unit in result["summary"]["units"] if unit["status"] == "removed"] == []
    assert found(result) == []


@pytest.mark.parametrize(("line", "rule"), [("x[0] += 1;", "conflict"), ("x[3] += 4;", "overlap")])
def test_a_kernel_that_both_sides_edit_is_named(repo, line, rule):
    repo.change({"ops.cu": KERNELS}, {"ops.cu": KERNELS.replace("x[0] += 1;", "x[0] += 7;")})
    land_on_main(repo, {"ops.cu": KERNELS.replace(line, "x[9] = 0;")})
    (finding,) = review(repo)["findings"]
    assert finding["rule"] == rule
    assert "shift_kernel" in finding["problem"]


def blockers(repo, description):
    repo.change({"csrc/ops.cu": KERNELS, "csrc/old.cuh": NEW_KERNEL}, {"csrc/ops.cu": EDITED})
    return [(rule, subject) for rule, subject, blocking in found(review(repo, description)) if blocking]


def test_false_claims_about_native_code_block(repo):
    claims = {
        "Adds `lib::fused_norm_kernel`.": "lib::fused_norm_kernel",
        "Adds `gather_kernel<half, 128>`.": "gather_kernel",
        "Removes `shift_kernel`.": "shift_kernel",
        "Removes `lib::zero_kernel`.": "lib::zero_kernel",
        "Updates `Plan::scale_kernel_count()`.": "Plan::scale_kernel_count",
        "Updates csrc/norm.cu.": "csrc/norm.cu",
        "`lib::scale_kernel` is now 40 lines.": "is now 40 lines of `lib.scale_kernel`",
        "`scale_kernel<T>`: complexity 2 → 9.": "complexity 2 → 9 of `scale_kernel`",
    }
    subjects = [subject for _, subject in blockers(repo, "\n\n".join(claims))]
    assert [subject.split()[-1] for subject in subjects] == [name.split()[-1] for name in claims.values()]


def test_true_claims_and_names_from_libraries_pass(repo):
    description = """Updates `lib::scale_kernel<T>` and `Plan::tile_count`, in `ops.cu`.

`lib::scale_kernel` is now 5 lines. `scale_kernel`: complexity 2 → 3.

It follows `cutlass::gemm::warp_tile`, and calls no `std::launder`. Fixes `at::cuda::device_guard` errors.

Adds `test_<name>` cases, and removes `scale_kernel<half>`."""
    assert blockers(repo, description) == []


def test_a_new_environment_variable_contradicts_no_behaviour_change(repo):
    reads = 'bool fast() {\n  // getenv("LIB_OLD")\n  return std::getenv("LIB_FAST");\n}\n'
    repo.change({"ops.cu": KERNELS}, {"ops.cu": KERNELS + reads})
    assert found(review(repo, "No behaviour change.")) == [("undeclared-effect", "LIB_FAST", True)]


def test_a_deleted_or_disabled_native_test_is_a_note(repo):
    cases = [f"TEST(Ops, {name}) {{\n  auto x = run({name});\n  EXPECT_EQ(x, 1);\n}}\n" for name in ("Scale", "Shift")]
    repo.change({"tests/ops.cu": "".join(cases)}, {"tests/ops.cu": cases[0].replace("Ops, ", "Ops, DISABLED_")})
    (finding,) = review(repo)["findings"]
    assert finding["problem"] == "The change deletes `TEST(Ops,Shift)`; skips `TEST(Ops,Scale)`."
