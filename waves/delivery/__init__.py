"""Takes reports and alerts to people and programs, through a durable outbox."""
