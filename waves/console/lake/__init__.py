"""What the console shows of the lake's catalog."""
