"""knncheck serve: the reference as a candidate on standard input and output."""

import argparse
import sys
from typing import Any

from knn_conformance.cli.candidates import add_declaration_arguments, declared_keys
from knn_conformance.errors import KnncheckError
from knn_conformance.guest.serving import PROTOCOL
from knn_conformance.results import Candidate
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import claiming_all
from knn_conformance.spec.operations import operations_of
from knn_conformance.transport.messages import spelt_ids
from knn_conformance.transport.wire import WireError, decode, encode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_declaration_arguments(parser)


def main(options: argparse.Namespace) -> int:
    from knn_conformance.judge.reference_candidate import ReferenceCandidate

    if sys.stdin is None:
        raise KnncheckError("standard input is closed, and serve reads its requests there")
    reference = ReferenceCandidate(claiming_all(declared_keys(options)))
    for line in sys.stdin.buffer:
        if line.strip():
            sys.stdout.buffer.write(encode(_answer(reference, line)))
            sys.stdout.buffer.flush()
    return 0


def _answer(reference: Candidate, line: bytes) -> dict[str, Any]:
    try:
        request = decode(line)
    except WireError as error:
        return {"id": None, "error": f"the request is {error}"}
    if not isinstance(request, dict):
        return {"id": None, "error": "a request must be a JSON object"}
    if request.get("op") == "hello":
        return {"protocol": PROTOCOL, "name": reference.name, **reference.declared}
    return {"id": request.get("id"), **_outcome(reference, request.get("op"), request.get("args"))}


def _outcome(reference: Candidate, name: Any, args: Any) -> dict[str, Any]:
    operations = operations_of(reference.declared["profile"])
    if not isinstance(name, str) or name not in operations:
        return {"error": f"op must be one of {', '.join(operations)}"}
    wanted = operations[name].arguments
    if not isinstance(args, dict) or not args.keys() >= set(wanted):
        return {"error": f"the args of {name} must hold {', '.join(wanted)}"}
    if any(isinstance(value, dict) and "$recipe" in value for value in args.values()):
        return {"error": "a request holds whole arrays, not recipes"}
    reply = reference.ask(Call(name, args), reference.declared["precision"])
    if reply.kind != "result":
        return {"error": reply.message}
    if isinstance(reply.result, dict) and "ids" in reply.result:
        return {"result": reply.result | {"ids": list(map(spelt_ids, reply.result["ids"]))}}
    return {"result": reply.result}
