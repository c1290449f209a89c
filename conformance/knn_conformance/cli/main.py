"""Parses the command line and hands over to one command's module."""

import argparse
import atexit
import gc
import os
import re
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from knn_conformance import __version__
from knn_conformance.cli.native_exit import on_native_exit
from knn_conformance.cli.streams import GuardedStream, OutputLost, guarded_streams
from knn_conformance.errors import KnncheckError, system_failure

# Each is a module of this package with `add_arguments(parser)` and `main(options) -> int`.
COMMANDS = {
    "run": "check a program against exact answers",
    "init": "write a starter candidate, or a wrapper for your class, and the settings",
    "generate": "export the built-in cases, or add exact answers to your own",
    "show": "explain one case step by step, or print a script that repeats it",
    "serve": "answer JSON requests on standard input with the exact reference",
    "fuzz": "check a program on random cases, and shrink its failures",
    "probe": "discover a program's conventions, such as its tie rule",
    "agree": "compare programs, and say which is right",
    "truth": "write the exact neighbours of your own data",
    "audit": "check saved results, or a program, on your own data",
}
NO_VERDICT = 2
TRACEBACK_VARIABLE = "KNNCHECK_TRACEBACK"
_NO_ROOM_TO_LOAD = "failed to map segment from shared object"


def main(argv: Sequence[str] | None = None) -> int:
    # The commands build large trees of plain values, which frequent collections would walk for nothing.
    gc.set_threshold(100_000)
    if argv is None:  # The process is ours, and its last collections would take a fifth of a short command.
        atexit.register(gc.freeze)
    with guarded_streams() as output:
        try:
            with on_native_exit(_leave_out_of_memory):
                return _run_command(list(sys.argv[1:] if argv is None else argv), output)
        except SystemExit:
            raise
        except KeyboardInterrupt:
            print("knncheck: interrupted", file=sys.stderr)
            return 128 + signal.SIGINT
        except BaseException as error:  # Left to Python it would be status 1, which is a verdict.
            _report(error)
            return NO_VERDICT


def _run_command(words: list[str], output: GuardedStream) -> int:
    try:
        options = _parse(words)
    except SystemExit:  # After --help, --version or a usage error.
        output.require_written()
        raise
    status: int = options.main(options)
    output.require_written()
    return status


def _leave_out_of_memory() -> None:
    try:
        _report(MemoryError())
    finally:
        os._exit(NO_VERDICT)


def _report(error: BaseException) -> None:
    if os.environ.get(TRACEBACK_VARIABLE):
        import traceback

        traceback.print_exception(error)
    error.__traceback__ = None  # Its frames may hold all the memory there is.
    if not (isinstance(error, OutputLost) and error.reader_left):
        print(f"knncheck: {_explained(error)}", file=sys.stderr)


def _explained(error: BaseException) -> KnncheckError:
    if isinstance(error, KnncheckError):
        return error
    if isinstance(error, MemoryError) or (isinstance(error, ImportError) and _NO_ROOM_TO_LOAD in str(error)):
        detail = f" ({str(error).strip().splitlines()[-1]})" if str(error).strip() else ""
        return KnncheckError(f"out of memory{detail}", "allow knncheck more memory, or give it less data")
    if isinstance(error, OSError):
        return system_failure(error)
    return KnncheckError(
        f"internal error, which says nothing about your program or data: {type(error).__name__}: {error}",
        f"run again with {TRACEBACK_VARIABLE}=1, and report the traceback",
    )


def _parse(words: list[str]) -> argparse.Namespace:
    parser = _parser(words[0] if words else None)
    options, unknown = parser.parse_known_args(_with_ranges_joined(words))
    if unknown:
        hint = '\n  hint: a command\'s own options go inside its quotes, as in --cmd "java -cp . Knn"'
        parser.error(f"unrecognized arguments: {' '.join(unknown)}{hint if '--cmd' in words else ''}")
    return options


def _with_ranges_joined(words: list[str]) -> list[str]:
    """argparse would take the range in `--labels -5-5` for an option."""
    joined: list[str] = []
    for word in words:
        is_value = joined and re.fullmatch(r"--[\w-]+", joined[-1]) and re.fullmatch(r"-\d+[-.]+\d+", word)
        joined.append(f"{joined.pop()}={word}" if is_value else word)
    return joined


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="knncheck",
        description="An exact reference and conformance suite for nearest-neighbour code.",
        epilog="Exit status: 0 pass, 1 failure, 2 no verdict.",
    )
    parser.add_argument("--version", action="version", version=f"knncheck {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == chosen:  # Only the chosen command pays for its imports.
            module = import_module(f"{__package__}.{name}")
            module.add_arguments(command)
            command.set_defaults(main=module.main)
    return parser
