"""From each version of the sensing stage's stored state to the next, starting at version 1."""

from notchcast.config import Config
from notchcast.store.migrations.migration import Fields, Migration


def _drop_scratch(fields: Fields, _: Config) -> Fields:
    return {name: array for name, array in fields.items() if name not in ("busy", "stated")}


MIGRATIONS = [Migration(_drop_scratch)]
