"""How a replay's slices reach the executors: in the site's own folder, or through the lake's bucket."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pyspark.sql import SparkSession

from spark_jobs.cluster import is_local
from waves.bucket import Bucket, BucketFailure, credentials
from waves.bucket.records import SLICES
from waves.jars import jars
from waves.site import Site
from waves.site.lake import Storage

_S3A = "org.apache.hadoop.fs.s3a"


class Handover:
    """Executors read the driver's own files. Without a scheme, Hadoop would look for them on `fs.defaultFS`."""

    def address(self, path: Path) -> str:
        return f"file:{path}"

    def open(self, folder: Path) -> None:
        """Spark refuses to follow a folder that does not exist."""

    def put(self, file: Path) -> None:
        pass

    def drop(self, file: Path) -> None:
        pass


class _ThroughBucket(Handover):
    """The driver's files stay the ones that count, and a resumed replay sends them again."""

    def __init__(self, storage: Storage, folder: Path) -> None:
        self._bucket, self._folder = Bucket(storage), folder

    def address(self, path: Path) -> str:
        return f"{self._bucket.storage.url.replace('s3', 's3a', 1)}/{self._key(path)}"

    def open(self, folder: Path) -> None:
        self.clear()
        self._bucket.swap(self._key(folder / "_open"), b"", None)

    def put(self, file: Path) -> None:
        self._bucket.upload(file, self._key(file))

    def drop(self, file: Path) -> None:
        self._bucket.delete([self._key(file)])

    def clear(self) -> None:
        self._bucket.delete(self._bucket.sizes(self._key(self._folder)))

    def _key(self, path: Path) -> str:
        return f"{SLICES}/{path.relative_to(self._folder.parent).as_posix()}"


@contextmanager
def handing_over(spark: SparkSession, site: Site, folder: Path) -> Iterator[Handover]:
    """For the replay that works in `folder`."""
    if not (storage := site.settings.lake) or is_local(spark.sparkContext.master):
        yield Handover()
        return
    handover = _ThroughBucket(storage, folder)
    try:
        _configure_s3a(spark, storage)
        _add_s3a(spark)
        yield handover
    except BucketFailure as error:
        remedy = "The executors read from it. To run without them, add --engine duckdb."
        raise BucketFailure(f"{error} {remedy}") from None
    finally:
        # Slices hold customers' readings. What cannot be deleted now goes with the lake's next commit.
        with suppress(BucketFailure):
            handover.clear()


def _configure_s3a(spark: SparkSession, storage: Storage) -> None:
    """In Hadoop's configuration, which tasks carry, and which is on no command line and in no event log."""
    key_id, secret, session = credentials()
    options = {"access.key": key_id, "secret.key": secret, "endpoint.region": storage.region}
    options["aws.credentials.provider"] = f"{_S3A}.{'Temporary' if session else 'Simple'}AWSCredentialsProvider"
    if session:
        options["session.token"] = session
    if storage.endpoint:
        options |= {"endpoint": storage.endpoint, "path.style.access": "true"}
    hadoop = spark.sparkContext._jsc.hadoopConfiguration()
    for name, value in options.items():
        hadoop.setIfUnset(f"fs.s3a.bucket.{storage.bucket}.{name}", value)


def _add_s3a(spark: SparkSession) -> None:
    """Unless this Spark has it. ADD JAR would not do, since Hadoop looks for file systems with a loader of its own."""
    context = spark.sparkContext
    assert context._jvm
    loader = context._jsc.hadoopConfiguration().getClassLoader()
    if loader.getResource(f"{_S3A.replace('.', '/')}/S3AFileSystem.class"):
        return
    for file in jars(f"org.apache.hadoop:hadoop-aws:{context._jvm.org.apache.hadoop.util.VersionInfo.getVersion()}"):
        loader.addURL(context._jvm.java.io.File(str(file)).toURI().toURL())
        context._jsc.addJar(file.as_uri())
