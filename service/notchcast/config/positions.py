"""How emitter positions are forecast."""

from notchcast.config.base import Section


class Positions(Section):
    pass
