"""What is running, what is wrong, and how to mend it."""
