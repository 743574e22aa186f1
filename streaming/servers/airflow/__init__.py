"""The Airflow of `waves up`, for one site or for all that share its home."""
