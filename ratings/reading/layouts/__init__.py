"""Proposes how a table holds its ratings, and asks where the table gives reason to doubt it."""
