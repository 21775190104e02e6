#!/usr/bin/env python
"""Runs the `greycard` command from a checkout."""

if __name__ == "__main__":
    from annotator.cli import main

    main()
