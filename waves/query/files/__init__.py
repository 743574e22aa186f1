"""Streams of arbitrary graphs, from TriG and N-Quads files."""
