"""Simulation studies of the published indices and of the screen."""
