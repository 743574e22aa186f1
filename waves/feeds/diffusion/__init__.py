"""Diffusion (RoSeS §3): turns the results of publications into the files and messages that subscriptions ask for."""

from waves.feeds.diffusion.distribution import Diffusion
from waves.feeds.diffusion.outlets import Served
from waves.feeds.diffusion.post import Post
from waves.feeds.diffusion.settings import DiffusionSettings
from waves.feeds.diffusion.subscriptions import Results, Standing, Subscription
from waves.feeds.diffusion.targets import stylesheet_path

__all__ = ["Diffusion", "DiffusionSettings", "Post", "Results", "Served", "Standing", "Subscription", "stylesheet_path"]
