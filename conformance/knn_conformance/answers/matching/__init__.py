"""Holds an answer against its expectation: True for the exact answer, False for another admissible one.

Anything else raises Mismatch. Reproduction scripts carry copies of these functions, so they take plain data,
run on Python 3.8, and use nothing of knncheck but each other and `expect.admissible`.
"""
