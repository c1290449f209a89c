"""The conformance suite: fixtures, the judge and the command line."""

__version__ = "0.3.0"
