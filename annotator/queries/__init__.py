"""What the pages ask of a study: its home page, its next step and its log."""
