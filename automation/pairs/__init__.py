"""Impostor pairs: scores from a matcher, and samples of their distribution."""
