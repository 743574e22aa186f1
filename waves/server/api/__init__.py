"""The JSON API, under `/api`. Every change goes through it, also those made on a page."""
