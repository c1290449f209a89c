"""Serves a Python module over the protocol: `python -B -u worker.py MODULE`.

With `--survey` in place of the module, it examines a class for `knncheck init`.

Only a way in. It is plain enough for any Python to read, so that one too old can say so.
"""

import os
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 8):  # noqa: UP036
        sys.exit("knncheck needs Python 3.8 or later to serve a module; this is " + sys.version.split()[0])

    # Our files must not hide a candidate's own of the same name. So this folder comes off the
    # path, and is imported as a package with a private name.
    folder = os.path.dirname(os.path.realpath(__file__))  # noqa: PTH120
    if os.path.realpath(sys.path[0]) == folder:
        del sys.path[0]

    from importlib import import_module
    from types import ModuleType

    package = sys.modules["_knncheck_guest"] = ModuleType("_knncheck_guest")
    package.__path__ = [folder]
    if sys.argv[1] == "--survey":
        import_module("_knncheck_guest.survey").serve()
    else:
        import_module("_knncheck_guest.serving").serve(sys.argv[1])
