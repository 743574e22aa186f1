"""From text in RSP-QL, C-SPARQL or CQELS to one algebra."""
