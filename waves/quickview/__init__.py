"""Satellite quick-view: from a raw downlink to frames, packets and a moving image."""
