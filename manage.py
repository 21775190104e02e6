#!/usr/bin/env python
"""The same as the `greycard` command."""

if __name__ == "__main__":
    from annotator.cli import main

    main()
