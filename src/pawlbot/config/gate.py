"""`[gate]`."""

from pawlbot.config.section import Section


class GateConfig(Section):
    pass
