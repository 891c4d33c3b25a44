"""Applies the statistics to a validated administration: tables in, tables out."""
