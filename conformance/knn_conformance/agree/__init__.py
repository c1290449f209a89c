"""Finds where candidates differ, and who is right. `asking.SideBySide` is the way in."""
