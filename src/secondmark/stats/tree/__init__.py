"""The item response tree for answer changes. docs/tree.md gives the method."""
