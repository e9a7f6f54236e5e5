"""The result formats that a benchmark can name."""

from typing import Literal

FormatName = Literal[
    "json",
    "pytest-benchmark",
    "google-benchmark",
    "hyperfine",
    "pyperf",
    "nvbench",
    "vllm",
    "sglang",
    "lm-eval",
    "github-action-benchmark",
    "customSmallerIsBetter",
    "customBiggerIsBetter",
]
