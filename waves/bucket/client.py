"""The few requests that WAVES makes of an S3 server, under the lake's prefix, with errors that say what to do."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from waves.errors import WavesError
from waves.site.lake import KEY_ID, SECRET, SESSION, Storage

_DELETED_AT_ONCE = 1000
_LOST_THE_RACE = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")
_CREDENTIALS = f"Check {KEY_ID} and {SECRET}, their rights on the bucket, and [lake] region."
_REMEDIES = {
    "NoSuchBucket": "Create the bucket, or correct [lake] url.",
    "RequestTimeTooSkewed": "Set this machine's clock.",
    "NotImplemented": "WAVES needs a server that has conditional writes.",
}


class BucketFailure(WavesError):
    """The server is away, or refuses. The same request may succeed later."""


def credentials() -> tuple[str, str, str | None]:
    """The key's id, its secret, and a session's token if there is one."""
    if missing := [name for name in (KEY_ID, SECRET) if not os.environ.get(name, "").strip()]:
        raise BucketFailure(f"[lake] needs {' and '.join(missing)}. Set the bucket's credentials in the environment.")
    key_id, secret, session = (os.environ.get(name, "").strip() for name in (KEY_ID, SECRET, SESSION))
    return key_id, secret, session or None


class Bucket:
    """Keys leave out the prefix. An object is written whole or not at all."""

    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self._name = storage.bucket

    def read(self, key: str) -> tuple[bytes, str] | None:
        """Its bytes and its tag, or None if there is no such object."""
        with self._asking() as s3, suppress(s3.exceptions.NoSuchKey):
            answer = s3.get_object(Bucket=self._name, Key=self._full(key))
            return answer["Body"].read(), answer["ETag"]
        return None

    def swap(self, key: str, content: bytes, tag: str | None) -> bool:
        """Write an object only if it still has that tag, or with None if there is none yet. Return whether it did."""
        with self._asking() as s3:
            condition = {"IfMatch": tag} if tag else {"IfNoneMatch": "*"}
            try:
                s3.put_object(Bucket=self._name, Key=self._full(key), Body=content, **condition)
            except s3.exceptions.ClientError as error:
                if error.response["Error"].get("Code") not in _LOST_THE_RACE:
                    raise
                return False
        return True

    def upload(self, file: Path, key: str) -> None:
        with self._asking() as s3, file.open("rb") as source:
            s3.upload_fileobj(source, self._name, self._full(key))

    def download(self, key: str, file: Path) -> None:
        with self._asking(key) as s3, file.open("wb") as target:
            s3.download_fileobj(self._name, self._full(key), target)

    def sizes(self, folder: str) -> dict[str, int]:
        """Of the objects under a folder."""
        with self._asking() as s3:
            pages = s3.get_paginator("list_objects_v2").paginate(Bucket=self._name, Prefix=self._full(f"{folder}/"))
            found = (each for page in pages for each in page.get("Contents", ()))
            return {each["Key"].removeprefix(self.storage.prefix): each["Size"] for each in found}

    def delete(self, keys: Iterable[str]) -> None:
        objects = [{"Key": self._full(key)} for key in keys]
        with self._asking() as s3:
            for start in range(0, len(objects), _DELETED_AT_ONCE):
                some = {"Objects": objects[start : start + _DELETED_AT_ONCE], "Quiet": True}
                for refused in s3.delete_objects(Bucket=self._name, Delete=some).get("Errors", ()):
                    raise self._refusal(refused.get("Code", ""), refused["Key"].removeprefix(self.storage.prefix))

    def keeps_versions(self) -> bool:
        """False, too, if the credentials may not ask."""
        with suppress(BucketFailure), self._asking() as s3:
            return "Status" in s3.get_bucket_versioning(Bucket=self._name)
        return False

    def _full(self, key: str) -> str:
        return self.storage.prefix + key

    @cached_property
    def _s3(self) -> Any:
        # It takes a quarter of a second to import, and most sites have no bucket.
        import boto3
        from botocore.config import Config

        config = Config(
            connect_timeout=5,
            read_timeout=30,
            retries={"mode": "standard", "total_max_attempts": 3},
            s3={"addressing_style": "path" if self.storage.endpoint else "auto"},
            max_pool_connections=32,
            # Many servers lack the newer checksums. The commit holds each file's SHA-256.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
            # Otherwise a variable could name another server than Spark's, or have the machine's metadata read.
            ignore_configured_endpoint_urls=True,
            defaults_mode="legacy",
        )
        session = boto3.Session(*credentials(), region_name=self.storage.region)
        return session.client("s3", endpoint_url=self.storage.endpoint, config=config)

    @contextmanager
    def _asking(self, key: str = "") -> Iterator[Any]:
        from boto3.exceptions import Boto3Error
        from botocore.exceptions import BotoCoreError, ClientError, ConnectionError, HTTPClientError, SSLError

        server = self.storage.endpoint or "Amazon S3"
        # The libraries' own messages may quote a request's headers.
        try:
            yield self._s3
        except ClientError as error:
            raise self._refusal(error.response["Error"].get("Code", ""), key) from None
        except SSLError:
            remedy = "Name the file of its certificate's authority in AWS_CA_BUNDLE, or correct [lake] endpoint."
            raise BucketFailure(f"there is no trusted connection to {server}. {remedy}") from None
        except (ConnectionError, HTTPClientError):
            remedy = "Check that it runs, and [lake] in site.toml."
            raise BucketFailure(f"{server} does not answer for {self.storage.url}. {remedy}") from None
        except (BotoCoreError, Boto3Error) as error:
            remedy = "Check [lake] in site.toml, and the AWS_ variables."
            raise BucketFailure(f"a request to {server} failed with {type(error).__name__}. {remedy}") from None

    def _refusal(self, code: str, key: str) -> BucketFailure:
        place = f"{self.storage.url}/{key}".rstrip("/")
        if key and code in ("404", "NoSuchKey"):
            return BucketFailure(f"{place} is missing. Try again, or else restore the site from a backup.")
        if code.startswith(("5", "Internal", "SlowDown", "ServiceUnavailable")):
            return BucketFailure(f"the server of {place} failed with {code}. See its log, and try again.")
        return BucketFailure(f"the server refuses {place} with {code}. {_REMEDIES.get(code, _CREDENTIALS)}")
