"""Samples, buckets and clusters of days. Each is one plan, which the filter graph and the commands both run."""

from waves.summaries.methods import Buckets, Chain, Clusters, Listing, Method, Reservoir
from waves.summaries.plans import plan_clusters, plan_summary

__all__ = ["Buckets", "Chain", "Clusters", "Listing", "Method", "Reservoir", "plan_clusters", "plan_summary"]
