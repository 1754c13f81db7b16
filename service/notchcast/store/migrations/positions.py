"""From each version of the positions stage's stored state to the next, starting at version 1."""

from notchcast.config import Config
from notchcast.store.migrations.migration import Fields, Migration

_SCRATCH = {"fates", "activity", "features", "mixed_mean", "mixed_cov", "share", "prior"}
_RENAMED = {"heard": "reported_at", "made": "filed", "made_at": "due"}


def _drop_scratch_and_rename(old: Fields, _: Config) -> Fields:
    return {
        _RENAMED.get(name, name).replace("follower.", "platform."): array
        for name, array in old.items()
        if name.rpartition(".")[2] not in _SCRATCH
    }


MIGRATIONS = [Migration(_drop_scratch_and_rename)]
