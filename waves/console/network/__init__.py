"""Sectors and sensors: their lists, and the years of each."""
