from tests.feeds.desk import desk

__all__ = ["desk"]
