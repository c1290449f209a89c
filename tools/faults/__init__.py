"""The catalogue of faulty programs, filed by topic. `fault.py` says how one is written."""

import pkgutil
from importlib import import_module

NOT_CAUGHT = ("harmless", "out_of_reach")
NO_FAULTS = ("fault", "programs", "parts")


def faults_in(topic):
    module = import_module(f"{__name__}.{topic}")
    return [fault for value in vars(module).values() for fault in getattr(value, "faults", ())]


def catalogue():
    """Every fault that the corpus must catch."""
    topics = [module.name for module in pkgutil.iter_modules(__path__)]
    return [fault for topic in topics if topic not in NOT_CAUGHT + NO_FAULTS for fault in faults_in(topic)]
