"""Simulated administrations whose truth is known."""
