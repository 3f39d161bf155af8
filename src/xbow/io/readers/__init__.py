"""Readers of tables. Each is a function from a path and an Opening to a Table, as table.py defines them."""
