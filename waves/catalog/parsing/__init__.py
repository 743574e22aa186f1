"""Reads any file as tables, text or an image. What parses a file runs under `waves.confinement`."""
