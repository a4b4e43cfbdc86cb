import sys

from quadtool.cli import main

sys.exit(main())
