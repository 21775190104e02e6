"""What a round found: its consensus, exports, report and charts."""

from annotator.results.rows import Machine, Results, Row, machines

__all__ = ["Machine", "Results", "Row", "machines"]
