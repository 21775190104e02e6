"""A round's results section: figures, each with a table, a chart and a sentence."""
