"""A lake on S3-compatible storage. SQLite cannot live there, so `var/lake` is a working copy of the last commit."""

from waves.bucket.client import Bucket, BucketFailure, credentials
from waves.bucket.syncing import Side, following_bucket, synchronise

__all__ = ["Bucket", "BucketFailure", "Side", "credentials", "following_bucket", "synchronise"]
