"""Ways to show a report. Nothing here imports torch."""
