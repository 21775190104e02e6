"""The options of the commands that analyse photos."""

from typing import Any

from django.core.management.base import CommandParser

from automation.vision import charts
from automation.vision.settings import CORRECTIONS, ENGINES, SKINS


def add_analysis_options(parser: CommandParser) -> None:
    parser.add_argument(
        "--correction",
        choices=CORRECTIONS,
        help="by a backdrop of known grey; by a plain neutral one; none (default); by a grey card;"
        " by a colour chart",
    )
    parser.add_argument(
        "--target", type=int, metavar="N", help="what a grey backdrop or card should read (119)"
    )
    parser.add_argument(
        "--reflectance", type=float, metavar="PERCENT", help="the card's, in place of --target"
    )
    parser.add_argument(
        "--chart",
        metavar="NAME|FILE",
        help="after-2014 (default), before-2014, or a table of patch, L, a and b under D65",
    )
    parser.add_argument("--skin", choices=SKINS, help="a face (default), or a patch of skin")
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
    parser.add_argument(
        "--boxes",
        dest="faces",
        action="store_const",
        const="boxes",
        help="use the metadata's boxes",
    )


def given_settings(options: dict[str, Any]) -> dict[str, Any]:
    names = ("correction", "target", "engine", "strict", "faces", "skin", "reflectance")
    given = {name: options[name] for name in names if options[name] is not None}
    if options["chart"]:
        given["chart"] = charts.from_name_or_file(options["chart"])
    return given
