"""The doctor's checks, a file for each subject. Those that need `streaming` plug in by `waves.probes`."""

from waves.care.checks import delivery, exports, feeds, machine, runs, servers, storage
from waves.care.findings import Check

QUICK: tuple[Check, ...] = (
    machine.disk,
    machine.rights,
    storage.formats,
    runs.mornings,
    exports.freshness,
    exports.set_aside,
    servers.running,
    servers.airflow,
    servers.lag,
    feeds.sources,
    delivery.secrets,
    delivery.outbox,
)
COSTLY: tuple[Check, ...] = (
    machine.java,
    machine.extras,
    machine.pdf,
    storage.integrity,
    storage.bucket,
    runs.rules,
    exports.silence,
    exports.sftp,
    servers.triplestore,
    feeds.settings,
    delivery.mail,
)
"""They start a program, read much, or sign in to a server, so the console repeats them seldom."""

WITHOUT_SETTINGS: tuple[Check, ...] = (
    machine.disk,
    machine.rights,
    machine.java,
    machine.extras,
    machine.pdf,
    storage.formats,
    storage.integrity,
    runs.last_run,
    exports.set_aside,
    servers.running,
)
"""Those that still make sense when `site.toml` cannot be read."""
