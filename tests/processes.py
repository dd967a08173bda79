"""Run code in a new interpreter."""

import os
import signal
import subprocess
import sys
import textwrap
import time


def start_python(code, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def output_of(process, timeout=300):
    try:
        stdout, stderr = process.communicate(timeout=timeout)
    finally:
        process.kill()
    assert process.returncode == 0, stderr
    return stdout.strip()


def run_python(code, **environment):
    return output_of(start_python(code, **environment))


def interrupt(setup, endless_work):
    """Send Ctrl-C during `endless_work`, and return what the interpreter wrote to stderr."""
    handler = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    ready = "print('ready', flush=True)"
    process = start_python("\n".join([handler, textwrap.dedent(setup), ready, endless_work]))
    try:
        assert process.stdout.readline() == "ready\n", process.stderr.read()
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        return process.communicate(timeout=20)[1]
    finally:
        process.kill()
