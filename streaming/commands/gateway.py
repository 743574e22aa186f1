"""`waves gateway`."""

from waves.cli.conventions import UnheldSite, print_ready


def gateway(site: UnheldSite) -> None:
    """Take readings by HTTP, and from an MQTT broker if one is set, and pass them to Kafka."""
    from streaming.gateways.process import run_gateway
    from streaming.servers.handover import starting_site

    run_gateway(starting_site(site), on_ready=print_ready)
