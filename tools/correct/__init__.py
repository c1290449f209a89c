"""Differently written correct programs. The judge must never fail one of them."""

from correct.programs import program
from correct.stores import STORES
from correct.structures import STRUCTURE_DECLARATIONS, STRUCTURES, structure
from correct.styles import STYLES
from knn_conformance.spec.operations import INDEX, PROFILES

__all__ = ["PROGRAMS", "STORES", "STRUCTURES", "STRUCTURE_DECLARATIONS", "STYLES", "program", "structure"]

PROGRAMS = [
    (name, profile)
    for name, style in STYLES.items()
    for profile in PROFILES
    if profile == "generic" or not (style.generic_only or profile == INDEX)  # An index's are STORES.
]
