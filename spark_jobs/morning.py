"""The morning run as a job: `spark-submit spark_jobs/morning.py SITE [the options of waves run]`."""

import sys

from waves.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:], "--engine", "spark"])
