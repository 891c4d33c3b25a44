"""The screen: how much likelier a unit's erasures are with tampering than without. docs/screen.md gives the method."""
