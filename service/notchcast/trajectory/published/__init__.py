"""The IGA-VNN of Xi, Xu, Kou, Li and Yang, and its comparators. See docs/chaos.md."""

from notchcast.trajectory.published.forecaster import Forecaster, Scale, fit
from notchcast.trajectory.published.learners import LEARNERS, NetworkLearner
from notchcast.trajectory.published.network import Network, volterra_series

__all__ = ["LEARNERS", "Forecaster", "Network", "NetworkLearner", "Scale", "fit", "volterra_series"]
