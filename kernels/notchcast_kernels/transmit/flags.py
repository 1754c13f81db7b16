"""The hard cases, as bits. The engine gives their names and meanings in this order."""

BARRAGE = 1 << 0
MUTED = 1 << 1
MAIN_BEAM = 1 << 2
TOO_MANY_BEARINGS = 1 << 3
NULL_NARROWED = 1 << 4
PROTECTION_COSTS_LOOK = 1 << 5
PROTECTION_UNMET = 1 << 6
BACKOFF_EXCEEDED = 1 << 7
MODULUS_FALLBACK = 1 << 8

SILENT = MUTED | PROTECTION_UNMET
