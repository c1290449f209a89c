"""Wraps a class for `init`: each way to call it is tried on a small example, and the answers are judged."""
