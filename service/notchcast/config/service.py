"""The running service: its sockets, files and place on the machine."""

from pydantic import Field

from notchcast.config.base import Section


class Sockets(Section):
    observations: str = Field(default="tcp://127.0.0.1:5550", description="The service binds PULL.")
    decisions: str = Field(default="tcp://127.0.0.1:5551", description="The service binds XPUB.")
    control: str = Field(default="tcp://127.0.0.1:5552", description="The service binds ROUTER.")
