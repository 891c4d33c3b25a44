"""A school's page and its packet."""
