"""The templates of pages, in which users' text stays text."""

from jinja2 import Environment, PackageLoader, StrictUndefined, Template


def environment(package: str) -> Environment:
    return Environment(
        loader=PackageLoader(package), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )


def template(package: str, name: str) -> Template:
    return environment(package).get_template(name)
