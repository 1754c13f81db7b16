"""From each version of the bearings stage's stored state to the next, starting at version 1."""

from notchcast.store.migrations.migration import Migration

MIGRATIONS: list[Migration] = []
