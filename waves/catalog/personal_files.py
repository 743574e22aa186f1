"""Marks as personal the files that were added before a meter that they name was declared a customer's."""

from waves.catalog.contents import path_of
from waves.catalog.index import reindex
from waves.catalog.meters import Meters
from waves.catalog.model import Node
from waves.catalog.parsing.formats import format_of_type
from waves.catalog.store import Catalog


def mark_personal_files(catalog: Catalog) -> None:
    """It reads text files again, and of others what their profiles hold."""
    files = catalog.objects("WHERE kind = 'file' AND NOT personal")
    if not files or not (meters := Meters.of(catalog.site)):
        return
    for file in files:
        if meters.in_text(file.name) or any(_names_one(catalog, node, meters) for node in catalog.tree(file.id)):
            with catalog.transaction():
                catalog.db.execute("UPDATE objects SET personal = true WHERE id = ?", (file.id,))
                reindex(catalog, file.id)
                catalog.record("describe", catalog.latest(file.id), "personal")


def _names_one(catalog: Catalog, node: Node, meters: Meters) -> bool:
    profile = catalog.profile(node)
    if meters.in_text(profile.text) or meters.among_tags(profile.columns):
        return True
    path = path_of(catalog.site, node.sha256 or "")
    return format_of_type(node.media_type).is_text and not node.purged_at and path.is_file() and meters.in_file(path)
