"""Finds where candidates differ, and who is right. `comparison.compare_runs` is the way in."""
