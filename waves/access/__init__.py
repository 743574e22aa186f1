"""Accounts, their rights, and the record of what each has changed."""
