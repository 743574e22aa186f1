"""The quick-view's decoders as a job: `spark-submit spark_jobs/quickview.py --topology FILE --pass NAME`."""

import sys

from waves.cli import main

if __name__ == "__main__":
    main(["quickview", "decoder", *sys.argv[1:]])
