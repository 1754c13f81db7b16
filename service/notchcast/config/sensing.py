"""How a spectrum becomes busy and idle sub-channels."""

from notchcast.config.base import Section


class Sensing(Section):
    pass
