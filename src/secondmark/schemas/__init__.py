"""Declarations only: settings, input layouts, the columns of every table, validation rules and the manifest."""
