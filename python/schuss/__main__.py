"""The `schuss` command, also as `python -m schuss`."""

import signal
import sys

from ._native import run_command


def main() -> int:
    """Run the command with this process's arguments, and return its exit status."""
    # Python's own handler would wait for the command to finish.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
