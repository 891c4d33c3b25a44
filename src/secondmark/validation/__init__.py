"""Checks the input with Great Expectations, and accounts for every record."""

import os

# Great Expectations reads this when it is imported.
os.environ["GX_ANALYTICS_ENABLED"] = "false"
