"""From a power spectrum to busy sub-channels. docs/sensing.md explains the method."""
