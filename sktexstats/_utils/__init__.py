"""Plumbing that every package may use. Nothing here is public."""
