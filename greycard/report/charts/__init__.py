"""Charts. Each is drawn once, with Matplotlib, for the page and for SVG, PDF and PNG."""
