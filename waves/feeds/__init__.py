"""Continuous queries on web feeds, after RoSeS: acquisition, evaluation and diffusion, around one store."""
