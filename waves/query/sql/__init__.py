"""Writes a plan as SQL, with a function table for each back end."""
