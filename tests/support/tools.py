"""Programs that tests need."""

import shutil
import sys
from pathlib import Path

import pytest

MERGEWARD = str(Path(sys.executable).with_name("mergeward"))


def needs(*programs):
    """Skips the test where a program is missing, which fails it in CI."""
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")
