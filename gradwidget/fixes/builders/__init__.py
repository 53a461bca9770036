"""How the code of each finding is mended: one file for each code."""
