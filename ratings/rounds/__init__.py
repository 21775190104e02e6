"""Rounds: their life cycle, their roster of raters, and their progress."""
