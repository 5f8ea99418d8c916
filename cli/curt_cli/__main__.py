import sys

from curt_cli import main

sys.exit(main())
