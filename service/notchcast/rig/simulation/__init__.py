"""A simulated radar and its interferers, on a real service's sockets. See docs/simulation.md."""

from notchcast.rig.simulation.comparison import Comparison, compare

__all__ = ["Comparison", "compare"]
