"""Turns feeds, web services and SQL queries into entries, and results into feeds. It makes no HTTP request."""

from waves.feeds.formats.document import Channel, Document, FormatError
from waves.feeds.formats.json_service import read_json_service
from waves.feeds.formats.markup import as_html, plain_text, sanitise
from waves.feeds.formats.opml import Outline, read_opml, write_opml
from waves.feeds.formats.options import check_options, request_headers
from waves.feeds.formats.reading import read_feed
from waves.feeds.formats.sql import read_sql
from waves.feeds.formats.stylesheet import Stylesheet
from waves.feeds.formats.writing import MEDIA_TYPES, write_feed

__all__ = [
    "MEDIA_TYPES",
    "Channel",
    "Document",
    "FormatError",
    "Outline",
    "Stylesheet",
    "as_html",
    "check_options",
    "plain_text",
    "read_feed",
    "read_json_service",
    "read_opml",
    "read_sql",
    "request_headers",
    "sanitise",
    "write_feed",
    "write_opml",
]
