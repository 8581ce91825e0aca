"""The `tieout` command."""

import signal
import sys

from . import _native


def main() -> int:
    # Python's handler would wait for the command to end. One that was inherited, as under nohup, stays.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["tieout", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
