"""How bearings are tracked and predicted."""

from notchcast.config.base import Section


class Bearings(Section):
    pass
