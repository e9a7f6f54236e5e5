"""`[bench]`."""

from pawlbot.config.section import Section


class Benchmark(Section):
    pass
