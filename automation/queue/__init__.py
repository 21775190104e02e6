"""The job table, and the workers that empty it. It knows no kind of job: see `kinds`."""
