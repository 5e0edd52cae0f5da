"""Running code in a process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, timers, limits or /proc")


def run_python(code, **environment):
    """Return what the code prints, or else its error. It may import the tests' helpers."""
    paths = filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths), **environment},
        capture_output=True,
        text=True,
        timeout=300,
    )
    return done.stdout.strip() if done.returncode == 0 else f"{done.returncode} {done.stderr}"


def bytes_in(field):
    """Return a memory size of this process, such as VmRSS, in bytes."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * int(next(line for line in lines if line.startswith(field)).split()[1])


def peak_growth(call):
    """Return the peak number of bytes that the call added to this process."""
    Path("/proc/self/clear_refs").write_text("5")  # This resets the peak.
    before = bytes_in("VmRSS")
    call()
    return bytes_in("VmHWM") - before
