import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawlbot.profiles import names


@pytest.mark.parametrize(
    ("raw", "folded"),
    [
        ("void ns::gemm<128, Tile<(int)64, float> >(float const*, int)", "ns::gemm"),
        ("void (anonymous namespace)::store<4>((anonymous namespace)::Params)", "store"),
        ("std::enable_if<(((8)>(0)))&&lib::Fits<half>::exists, void>::type lib::norm<half, 8>(half*)", "lib::norm"),
        ("scale(float*, int) [clone .kd]", "scale"),
        ("Matrix<double>::operator()(int, int) const", "Matrix::operator()"),
        ("_ZN3lib12_GLOBAL__N_14normIDF16bLi256EEEvPT_i.kd", "lib::norm"),
        ("_Z5scalePfi", "scale"),
        ("_ZN7cutlass13device_kernelIN5flash10FlashFwdV3ILi128EEEEEvT_", "cutlass::device_kernel[flash]"),
        (
            "void cutlass::Kernel2<cutlass_80_gemm_64x64>(cutlass_80_gemm_64x64::Params)",
            "cutlass::Kernel2[cutlass_80_gemm_64x64]",
        ),
        (
            "void at::native::elementwise_kernel<4, BinaryFunctor<float, at::native::MulFunctor<float> > >(int)",
            "at::native::elementwise_kernel[MulFunctor]",
        ),
        ("triton_poi_fused_add_mul_12", "triton_poi_fused_add_mul"),
        ("triton_red_fused_sum_3_0d1d2de", "triton_red_fused_sum"),
        ("fused_moe_kernel_0d1d2d3de4c56", "fused_moe_kernel"),
        ("matmul_9f86d081ab", "matmul"),
        ("Cijk_Alik_Bljk_BBS_MT256x32x64_MI16x16x1_SN_WG32", "Cijk_Alik_Bljk_BBS_MT256x32x64"),
        ("parse.constprop.0.isra.1", "parse"),
        ("core::fmt::write::h0a1b2c3d4e5f6789", "core::fmt::write"),
    ],
)
def test_what_varies_between_builds_is_folded(raw, folded):
    assert names.native_name(raw) == folded


@pytest.mark.parametrize(
    "name", ["kernel_1", "kernel_01", "kernel_012", "stage_12345678", "<b>x</b>", "a<b", "[unknown]"]
)
def test_other_names_stay_whole(name):
    assert names.native_name(name) == name


def test_host_names_lose_their_counters_and_addresses():
    assert names.range_frame("aten::to, op_id = 999599").name == "aten::to"
    assert names.range_frame("FSDP::pre_forward (blocks.17)") == names.range_frame("FSDP::pre_forward (blocks.3)")
    assert names.range_frame("aten::conv2d").name == "aten::conv2d"
    assert names.traced_function_frame("<built-in method get of dict object at 0x7fe02c>").name.endswith("object>")
    assert names.traced_function_frame("pkg/model.py(12): forward")[1:] == ("forward", "pkg/model.py")
    assert names.sampled_frame("Model.forward (pkg/my model.py:12)")[1:] == ("Model.forward", "pkg/my model.py")


def test_the_stacks_that_pytorch_exports_lose_their_lines_and_addresses():
    assert names.sampled_frame("pkg/model.py(12):__step")[1:] == ("_step", "pkg/model.py")
    assert names.sampled_frame("<built-in_method_to_of_Tensor_object_at_0x7f30>").name.endswith("Tensor_object>")


@given(st.lists(st.sampled_from(["_Z", "N", "4", "ab", "::", "<", ">", "(", ")", " ", "_0d1d", "operator", ".kd"])))
def test_no_name_folds_to_nothing(parts):
    raw = "".join(parts)
    assert bool(names.native_name(raw)) == bool(raw.strip())
