"""Catalogues what the pipeline takes in and makes, and follows it from an alert to the files behind it."""
