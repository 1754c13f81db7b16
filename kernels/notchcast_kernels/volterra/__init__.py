"""The published Volterra neural network and the filter that it is compared with."""
