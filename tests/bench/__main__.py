"""Sets up what has to be in place before the peers are imported."""

import os
import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1])

from bench import THREADS  # noqa: E402

os.environ.update(POLARS_MAX_THREADS=str(THREADS), OMP_NUM_THREADS=str(THREADS))

from bench.main import main  # noqa: E402

sys.exit(main())
