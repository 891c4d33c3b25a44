"""Stored tables in, documents out. Nothing here computes a statistic."""
