"""The distributed quick-view: one synchroniser, Spark's decoders and one sorter, with Kafka between them."""
