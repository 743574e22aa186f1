"""What a comparison means: the one definition that the graph, its indexes and the plain reference all use."""
