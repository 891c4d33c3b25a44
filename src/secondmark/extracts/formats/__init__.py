"""Each format of file as a Table. Nothing here knows what the columns mean."""
