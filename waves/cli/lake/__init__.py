"""`waves lake`: the commands on the catalog."""

import typer

from waves.cli.lake import export, finding, keeping, lineage, log, objects

app = typer.Typer(help="The lake's catalog: find a file, and trace a figure to its sources.", no_args_is_help=True)
app.add_typer(objects.app)
app.add_typer(finding.app)
app.add_typer(lineage.app)
app.command()(log.log)
app.command()(keeping.verify)
app.command()(keeping.purge)
app.command()(keeping.sync)
app.command()(export.export)
