"""Makes a downlink from a picture."""
