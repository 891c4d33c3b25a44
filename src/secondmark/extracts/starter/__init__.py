"""Drafts a settings file from a look at an extract. Its guesses are for a person to check, and no run uses them."""
