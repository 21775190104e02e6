"""The files that researchers download."""
