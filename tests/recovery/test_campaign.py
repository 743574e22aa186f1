import re
import subprocess
import sys
from pathlib import Path

import pytest

CAMPAIGN = Path(__file__).parents[2] / "benchmarks" / "kills.py"


@pytest.mark.slow
def test_a_short_campaign_of_kills_loses_and_doubles_nothing():
    command = [sys.executable, CAMPAIGN, "--kills", "7", "--on-spark", "1", "--seed", "1"]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    for kind in ("readings", "results", "alerts", "notes"):
        assert re.search(rf"{kind} +[1-9][\d,]*  lost 0, doubled 0", printed)
