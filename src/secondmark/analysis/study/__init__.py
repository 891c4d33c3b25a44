"""Simulation studies as tables."""
