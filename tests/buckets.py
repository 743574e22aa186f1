"""A real S3 server, SeaweedFS, and sites whose lake is on it."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from streaming.servers.ports import free_port
from tests.servers import until
from tests.sites import TOWN, make_site
from waves.files import unique_name

BUCKET = "water"
ACCOUNT = {"AWS_ACCESS_KEY_ID": "waves", "AWS_SECRET_ACCESS_KEY": "a-secret-of-the-tests"}
_PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


def weed():
    """On PATH, or where `make seaweedfs` puts it."""
    return shutil.which("weed") or shutil.which("weed", path=Path(sys.prefix, "seaweedfs", "bin"))


class S3Server:
    def __init__(self, folder):
        import boto3
        from botocore.config import Config

        self.folder, self.ports = folder, {}
        for name in _PORTS:
            self.ports[name] = free_port(*self.ports.values())
        self.endpoint = f"http://127.0.0.1:{self.ports['s3.port']}"
        session = boto3.Session(*ACCOUNT.values(), region_name="us-east-1")
        self.client = session.client("s3", endpoint_url=self.endpoint, config=Config(retries={"max_attempts": 0}))

    def start(self):
        keys = dict(zip(("accessKey", "secretKey"), ACCOUNT.values(), strict=True))
        account = {"name": "waves", "credentials": [keys], "actions": ["Admin", "Read", "List", "Write"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [account]}))
        options = {"dir": ".", "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3.config": "s3.json", **self.ports}
        options |= {"master.telemetry": "false", "s3.port.iceberg": 0, "master.volumeSizeLimitMB": 64, "volume.max": 50}
        options |= {"filer.localSocket": "filer.sock", "s3.localSocket": "s3.sock", "volume.minFreeSpace": "50MiB"}
        with (self.folder / "log").open("ab") as log:
            command = [weed(), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
            environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
            self.process = subprocess.Popen(command, cwd=self.folder, env=environment, stdout=log, stderr=log)
        until(self._takes_an_object)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()
        for number in self.ports.values():
            for socket in Path("/tmp").glob(f"seaweedfs-*-{number}.sock"):
                socket.unlink()

    def new_site(self, folder, body=TOWN, head="", prefix=None, **options):
        url = f"s3://{BUCKET}/{prefix or f'sites/{unique_name()}'}"
        return make_site(folder, f'{body}\n[lake]\nurl = "{url}"\nendpoint = "{self.endpoint}"\n', head, **options)

    def objects(self, prefix):
        """The bytes of each."""
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=prefix)
        keys = [each["Key"] for page in pages for each in page.get("Contents", ())]
        return {key.removeprefix(prefix): self.client.get_object(Bucket=BUCKET, Key=key)["Body"].read() for key in keys}

    def _takes_an_object(self):
        from botocore.exceptions import BotoCoreError, ClientError

        assert self.process.poll() is None, (self.folder / "log").read_text()[-2000:]
        with suppress(BotoCoreError, ClientError):
            if not self.client.list_buckets()["Buckets"]:
                self.client.create_bucket(Bucket=BUCKET)
            return self.client.put_object(Bucket=BUCKET, Key="ready", Body=bytes(5000))
        return None
