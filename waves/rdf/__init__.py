"""The RDF view: vocabularies, identifiers, the mapping from rows to graphs, and the knowledge base."""
