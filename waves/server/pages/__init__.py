"""The pages of the console. They only read."""
