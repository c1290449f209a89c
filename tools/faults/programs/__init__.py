"""One correct program for each profile, made of small steps that a fault can replace."""

from faults.programs.arrays import ArrayProgram
from faults.programs.generic import Generic
from faults.programs.generic_more import GenericMore
from faults.programs.id_order import IdOrder
from faults.programs.keep_ties import KeepTies

PROGRAMS = (KeepTies, IdOrder, Generic, GenericMore)

__all__ = ["PROGRAMS", "ArrayProgram", "Generic", "GenericMore", "IdOrder", "KeepTies"]
