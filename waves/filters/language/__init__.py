"""The filter language, in which a site declares its sources, samplers, queries, detectors, outputs and feedback."""
