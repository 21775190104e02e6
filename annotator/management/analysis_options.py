"""The options of the commands that analyse photos."""

from typing import Any

from django.core.management.base import CommandParser

from automation.vision.settings import CORRECTIONS, ENGINES


def add_analysis_options(parser: CommandParser) -> None:
    parser.add_argument(
        "--correction",
        choices=CORRECTIONS,
        help="for a backdrop that is: a known grey; plain and neutral; anything (default: none)",
    )
    parser.add_argument(
        "--target", type=int, metavar="N", help="what a grey backdrop should read (119)"
    )
    parser.add_argument("--engine", choices=ENGINES, help="default: builtin")
    parser.add_argument(
        "--ranges", metavar="NAME", help="paper (default), del-bino, kinyanjui, or cuts"
    )
    parser.add_argument(
        "--strict", action="store_true", default=None, help="no retries or fallbacks"
    )
    parser.add_argument(
        "--cropped",
        dest="faces",
        action="store_const",
        const="cropped",
        help="each photo is a face crop",
    )


def given_settings(options: dict[str, Any]) -> dict[str, Any]:
    names = ("correction", "target", "engine", "strict", "faces")
    return {name: options[name] for name in names if options[name] is not None}
