"""The entry point of `python -m jaxgraphgen`."""

import sys

from jaxgraphgen.cli import main

if __name__ == "__main__":
    sys.exit(main())
