"""Automated ratings of a set's photos, and the pictures that rounds get from them."""
