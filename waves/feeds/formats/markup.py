"""HTML that is safe to show, text with no markup, and links that are safe to follow."""

import html
import re
from collections.abc import Iterable
from urllib.parse import urljoin, urlsplit

import nh3
from lxml import etree

_SCHEMES = {"http", "https", "ftp", "mailto", "tel"}
_TAGS = nh3.ALLOWED_TAGS - {"area", "map"}
_HIDDEN = {"script", "style", "title", "template", "iframe", "noembed", "noframes"}
_MANY_TAGS = 1000
_MOST_GROWTH = 20
# What a feed says once is repeated in each of its items and links.
_LONGEST_NAME, _LONGEST_BASE = 500, 1000
_BREAK = re.compile(r"<(?=/?(?:p|br|hr|div|li|dt|dd|tr|td|th|h[1-6]|blockquote|pre|figcaption|img)\b)", re.I)
_SURELY_HTML = re.compile(rf"</(?:{'|'.join(sorted(_TAGS | _HIDDEN | {'font'}))})>|<br ?/?>|<img\s+\w+=", re.I)
_REFERENCE = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_C1 = re.compile("[\x80-\x9f]")
_SPACES = re.compile(r"[ \t\r\n]+")
_PERCENT_ENCODED = {ord(sign): f"%{ord(sign):02X}" for sign in ' "<>'}
_TO_TEXT = nh3.Cleaner(tags=set(), clean_content_tags=_HIDDEN)


def writable(text: str) -> str:
    """Without the characters that XML or UTF-8 cannot hold."""
    return _UNWRITABLE.sub("", text)


def tidy(text: str) -> str:
    return _SPACES.sub(" ", _legible(text)).strip()


def distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name[:_LONGEST_NAME] for name in map(tidy, texts) if name))


def sanitise(markup: str, base: str | None = None) -> str:
    """Keeps text, structure, links and pictures. Links are made absolute, or dropped."""

    def absolute(_tag: str, attribute: str, value: str) -> str | None:
        return safe_link(value, base) if attribute in ("href", "src", "cite") else value

    markup = _legible(markup).strip()
    if not any(sign in markup for sign in "<>&"):
        return markup
    cleaned = nh3.clean(_shallow(markup), _TAGS, _HIDDEN, attribute_filter=absolute, url_schemes=_SCHEMES)
    # HTML opens an unclosed tag again in each paragraph that follows, so a few lines can make megabytes.
    is_swollen = len(cleaned) > _MOST_GROWTH * len(markup) + _LONGEST_BASE
    return as_html(plain_text(markup)) if is_swollen else writable(cleaned).strip()


def plain_text(markup: str) -> str:
    """On one line."""
    if "<" in markup or "&" in markup:
        markup = html.unescape(_TO_TEXT.clean(_BREAK.sub(" <", _shallow(writable(markup)))))
    return tidy(markup)


def as_html(text: str) -> str:
    return "<br>".join(html.escape(writable(text).strip(), quote=False).splitlines())


def is_html(text: str) -> bool:
    """For text that was promised to be plain, or not promised anything."""
    return bool(_SURELY_HTML.search(text) or _REFERENCE.search(text))


def headline(text: str) -> str:
    """RSS does not say whether a title is HTML. "Vec<T>" and "R&D" are not; "<b>Gel</b>" and "l&#8217;eau" are."""
    if _SURELY_HTML.search(text):
        return plain_text(text)
    return tidy(_REFERENCE.sub(lambda reference: html.unescape(reference[0]), text))


def safe_link(reference: str | None, base: str | None = None) -> str | None:
    """An absolute address that runs no script and opens no local file."""
    if not (link := re.sub(r"[\t\r\n]", "", writable(reference or "")).strip()):
        return None
    try:
        if link.lower().startswith("www."):
            link = f"http://{link}"
        if not urlsplit(link).scheme:
            link = urljoin(base if base and len(base) <= _LONGEST_BASE else "https:", link)
        parts = urlsplit(link)
    except ValueError:
        return None
    is_whole = parts.netloc or parts.scheme in ("mailto", "tel")
    return link.translate(_PERCENT_ENCODED) if parts.scheme in _SCHEMES and is_whole else None


def language_tag(text: str | None) -> str | None:
    tag = (text or "").strip().lower().replace("_", "-")
    return tag if re.fullmatch(r"[a-z]{2,8}(-[a-z0-9]{1,8}){0,4}", tag) else None


def _legible(text: str) -> str:
    """A control code such as &#146; is Windows' punctuation, which was taken for Latin-1."""
    return _C1.sub(lambda code: code[0].encode("latin-1").decode("cp1252", "ignore"), writable(text))


def _shallow(markup: str) -> str:
    """The sanitiser's time grows with the square of the nesting, which libxml2 bounds."""
    if markup.count("<") < _MANY_TAGS:
        return markup
    page = etree.fromstring(markup.encode(), etree.HTMLParser(encoding="utf-8"))
    return "" if page is None else etree.tostring(page, encoding="unicode", method="html")
