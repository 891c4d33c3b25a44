"""Files in, one typed table of marks out. Every row keeps its file and line."""
