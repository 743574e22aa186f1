"""The general path: full SPARQL in Oxigraph, one window at a time."""
