"""The steps that lead up to a call to an index, in a few words."""

from collections.abc import Iterator

from knn_conformance.reports.text import spell
from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import Role

_MOST_STEPS = 10
_MOST_IDS = 5


def story_of(call: Call) -> str:
    """Such as "add 10, 11, 12; remove 10". Empty for a call with no history."""
    earlier = call.history[1 : call.step]
    told = [_step_in_brief(each) for each in earlier[-_MOST_STEPS:]]
    return "; ".join([f"{len(earlier) - len(told):,} steps", *told] if len(told) < len(earlier) else told)


def _step_in_brief(call: Call) -> str:
    ids = [spell(name, 40) for name in call.given(Role.IDS, ())[: _MOST_IDS + 1]]
    count = len(call.given(Role.IDS, ()))
    return f"{call.op} {', '.join(ids) if count <= _MOST_IDS else f'{count:,} rows'}".strip()


def earlier_steps(call: Call, width: int) -> Iterator[tuple[str, str]]:
    """`create` and the last steps before the call, with their arguments."""
    for step in range(call.step):
        if step == 0 or step >= call.step - _MOST_STEPS:
            yield f"step {step}", spell_call(call.history[step], width)


def spell_call(call: Call, width: int) -> str:
    """Such as "remove(ids=[10])", with each argument cut to `width`."""
    arguments = ", ".join(f"{name}={spell(value, width)}" for name, value in call.args.items())
    return f"{call.op}({arguments})"
