"""Timing work in a new process, as a user meets it."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# Unlike getrusage, this peak does not start from the parent's.
PEAK_BYTES = 'int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024'

_COMMAND = """
import sys, time, hedgerow, hedgerow.cli
name, *arguments = sys.argv[1:]
def timed(*given, **options):
    function, start = hedgerow.__getattr__(name), time.perf_counter()
    answer = function(*given, **options)
    print(f"\\nfunction: {time.perf_counter() - start}", file=sys.stderr)
    return answer
setattr(hedgerow, name, timed)
sys.exit(hedgerow.cli.main(arguments))
"""


@dataclass(frozen=True)
class Finished:
    seconds: float
    output: str
    messages: str

    @property
    def json(self):
        return json.loads(self.output)

    @property
    def function_seconds(self):
        return float(self.messages.rpartition("function: ")[2].split()[0])


def python(*arguments, folder=None):
    """Run the interpreter in `folder`, which also holds Hedgerow's cache."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "ORT_DISABLE_TELEMETRY": "1"}
    environment |= {"HEDGEROW_CACHE": str(Path(folder, "cache"))} if folder else {}
    options = {"cwd": folder, "env": environment, "capture_output": True, "text": True}
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *map(str, arguments)], **options)
    seconds = time.perf_counter() - start
    assert not done.returncode, done.stdout[-2000:] + done.stderr[-2000:]
    return Finished(seconds, done.stdout, done.stderr)


def command(function, *arguments, folder):
    """Run `hedgerow ARGUMENTS`, with a second clock around the Python function that it calls."""
    return python("-c", _COMMAND, function, *arguments, folder=folder)


@cache
def importing(*modules):
    """The seconds in which the interpreter starts, imports these and does nothing more."""
    code = f"import gc, os; gc.disable(); import {', '.join(modules)}; os._exit(0)"
    return min(python("-c", code).seconds for _ in range(2))
