"""The parts of `mutants.py`: survey a script, plant mistakes in it, run them, and score the reports."""
