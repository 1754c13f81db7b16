"""From each version of the sensing stage's stored state to the next, starting at version 1."""

from notchcast.store.migrations.migration import Migration

MIGRATIONS: list[Migration] = []
