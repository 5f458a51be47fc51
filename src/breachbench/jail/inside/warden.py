"""Forks a cell for each request. It sees no target and no suite, so no cell inherits anything of another.

Starting Python and importing pytest once, rather than for each pair, is what keeps jails cheap.
"""

import contextlib
import gc
import json
import os
import socket
import sys
from functools import partial
from importlib import import_module

from . import cell, cgroups, kernel

_USUAL_IMPORTS = ("argparse", "secrets", "shlex", "tempfile", "threading", "uuid")
"""Those of wrappers, each of which is imported afresh for every test."""


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    view = cell.View(**json.loads(control.recv(1 << 20)))
    sys.path += view.packages
    for name in _USUAL_IMPORTS:
        import_module(name)
    hierarchies = cgroups.find()
    control.send(b"ready")
    while True:
        data, descriptors, _, _ = socket.recv_fds(control, 1 << 16, 3)
        if not data:
            break
        request = cell.Request(**json.loads(data))
        if len(descriptors) == 3 and "pytest" not in sys.modules:
            import_module(".suite", __package__).configured()
            gc.freeze()
        kernel.spawn(partial(cell.keep, view, hierarchies, request, descriptors), keep=descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    # The harness is gone, perhaps killed. Its cells notice too, and clear up before this jail ends.
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
