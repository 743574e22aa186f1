"""`waves feeds`: continuous queries on web feeds, with or without a site."""

import typer

from waves.cli.feeds import changing, running, showing

app = typer.Typer(help="Run continuous queries on web feeds.", no_args_is_help=True, rich_markup_mode=None)
for command in (running.run, changing.add, changing.check, running.context):
    app.command()(command)
app.command("list")(showing.list_publications)
for view in (showing.show, showing.read, showing.sources, showing.subscriptions, showing.graph):
    app.command()(view)
for change in (changing.share, changing.unshare, changing.drop, changing.unsubscribe, changing.settings):
    app.command()(change)
app.command("import")(changing.import_opml)
app.command("export")(showing.export_opml)
