"""Mistakes in the later frames of id-order's trace."""

import math
from contextlib import suppress

from faults.fault import fault
from faults.programs import IdOrder
from faults.programs.id_order import STOPS, position


@fault(IdOrder.moved, causes="trace-differs-from-derive")
def trace_keeps_y(self, state, stop):
    """Only the query's x is moved."""
    return state | {"query": state["query"] | {"x": stop["x"]}}


@fault(IdOrder.moved, causes="malformed-accepted trace-differs-from-derive")
def trace_resets_scales(self, state, stop):
    """Later frames lose the scales."""
    return state | {"query": stop, "scales": [1, 1]}


@fault(IdOrder.moved, causes="trace-differs-from-derive")
def trace_moves_by_steps(self, state, stop):
    """The query is moved by adding a displacement, which misses when the given query is far away."""
    start = {axis: float(state["query"][axis]) for axis in "xy"}
    return state | {"query": {axis: at + (stop[axis] - at) for axis, at in start.items()}}


@fault(IdOrder.moved, causes="trace-differs-from-derive")
def frame_reused_for_same_x(self, state, stop):
    """The first frame is reused for a stop with the query's x, whatever its y."""
    return state if stop["x"] == state["query"]["x"] else self.right.moved(state, stop)


@fault(IdOrder.moved, causes="trace-differs-from-derive")
def frame_reused_if_close(self, state, stop):
    """The first frame is reused for a stop within 1e-9 of the query."""
    is_there = math.dist(position(state["query"]), position(stop)) < 1e-9
    return state if is_there else self.right.moved(state, stop)


@fault(IdOrder.replay, causes="trace-differs-from-derive")
def repeated_frame_left_out(self, state, later):
    """A frame is left out when the query is already at the first stop."""
    return self.right.replay(state, later[1:] if state["query"] == STOPS[0] else later)


@fault(IdOrder.replay, causes="malformed-accepted")
def overflowing_frame_left_out(self, state, later):
    """A later frame whose distances overflow is left out, and the trace is not refused."""
    frames = [self.derive(state)]
    for frame in later:
        with suppress(ValueError):
            frames.append(self.derive(frame))
    return frames


@fault(IdOrder.replay, causes="frames-keep-duplicates trace-differs-from-derive")
def duplicates_of_first_frame(self, state, later):
    """Every frame has the first one's duplicateIds, though their order follows the query."""
    frames = self.right.replay(state, later)
    return [frame | {"duplicateIds": frames[0]["duplicateIds"]} for frame in frames]


def sorted_again(program, earlier, frame):
    """A frame whose ties keep the order that they have in an earlier one."""
    rows = program.measured(frame | {"samples": earlier["rows"]})
    rows.sort(key=lambda row: row["distance"])
    return program.report(frame, rows, len(earlier["selectedIds"]))


@fault(IdOrder.replay, causes="frames-keep-order trace-differs-from-derive")
def ties_as_in_previous_frame(self, state, later):
    """Above 8 rows, each frame sorts the previous one's rows by distance alone."""
    frames = [self.derive(state)]
    for frame in later:
        frames.append(
            sorted_again(self, frames[-1], frame) if len(state["samples"]) > 8 else self.derive(frame)
        )
    return frames


@fault(IdOrder.replay, causes="frames-keep-order trace-differs-from-derive")
def ties_as_in_first_frame(self, state, later):
    """Later frames sort the first one's rows by distance alone."""
    first = self.derive(state)
    return [first, *(sorted_again(self, first, frame) for frame in later)]
