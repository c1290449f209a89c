"""Profiles, operations, declaration keys, and the calls that are made of them."""
