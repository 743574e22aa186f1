import os


def seeds(count):
    """The first few, or the range that WAVES_TEST_SEEDS names, such as 10-200."""
    first, last = map(int, os.environ.get("WAVES_TEST_SEEDS", f"0-{count - 1}").split("-"))
    return range(first, last + 1)
