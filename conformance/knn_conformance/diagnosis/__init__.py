"""Tests hypotheses about why answers are wrong."""
