"""Source in the languages that Pawl does not read."""

from pawlbot.code.language import language_of

_TEMPLATE = "a template language"
_SUFFIXES = {
    "assembly": "s asm ptx sass",
    "C#": "cs",
    "Cython": "pyx pxd pxi",
    "Dart": "dart",
    "Elixir": "ex exs",
    "Fortran": "f f90 f95 f03 cuf",
    "Go": "go",
    "Haskell": "hs",
    "Java": "java",
    "JavaScript": "js jsx mjs cjs vue svelte",
    "Julia": "jl",
    "Kotlin": "kt kts",
    "Lua": "lua",
    "Metal": "metal",
    "MLIR": "mlir td ll",
    "Mojo": "mojo",
    "Objective-C": "m mm",
    "OCaml": "ml",
    "OpenCL": "cl",
    "Perl": "pl pm",
    "PHP": "php",
    "PowerShell": "ps1",
    "R": "r",
    "Ruby": "rb",
    "Rust": "rs",
    "Scala": "scala",
    "a shading language": "glsl hlsl wgsl comp vert frag slang",
    "a shell language": "sh bash zsh bat",
    "Swift": "swift",
    _TEMPLATE: "jinja jinja2 j2",
    "TypeScript": "ts tsx mts cts",
    "Verilog": "v sv",
    "Zig": "zig",
}
_LANGUAGES = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def foreign_language(path: str) -> str | None:
    stem, dot, suffix = path.rpartition(".")
    if suffix == "in" and language_of(stem):  # such as `config.h.in`, which a build fills in
        return _TEMPLATE
    return _LANGUAGES.get(suffix.lower()) if dot else None
