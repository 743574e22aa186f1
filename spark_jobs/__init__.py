"""Everything that imports pyspark: the Spark engine of the batch layer, and its jobs."""
