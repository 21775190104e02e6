"""Pixels in, numbers out. No Django, and the only place that imports torch or dlib."""
