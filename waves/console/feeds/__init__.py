"""What the console shows of the feeds, and the statements that its forms stand for."""
