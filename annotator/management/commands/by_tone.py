import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

import greycard
from annotator.management import base, rating_tables
from greycard.analysis.by_tone import THIN, Breakdown, Gap


class Command(base.Command):
    help = "A model's or a device's results by skin tone, from a table. Needs no database."

    def add_arguments(self, parser: CommandParser) -> None:
        def column(flag: str, help: str, **more: Any) -> None:
            parser.add_argument(flag, metavar="COL", help=help, **more)

        parser.add_argument("file", type=Path, help="CSV or xlsx, with one photo a row")
        column("--tone", "the tone labels, such as final", required=True)
        column("--outcome", "right or wrong; a score; or, with --truth, a class", required=True)
        column("--truth", "the true class, for accuracy and the two error rates")
        parser.add_argument("--positive", default="", metavar="CLASS", help="if it is not 1 or yes")
        parser.add_argument("--scale", help="fitzpatrick, monk, or a number of steps")
        rating_tables.add_design_options(parser)
        parser.add_argument("--bands", default="", metavar="1-3,4-6", help="tones to count as one")
        column("--by", "a second column to cross with the tones, such as sex")
        column("--also", "other labels to try the gap with, such as a rater's", nargs="+")
        parser.add_argument("--sheet", help="of a workbook that has several")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        found = greycard.by_tone(
            options["file"],
            **{name: options[name] for name in ("tone", "outcome", "truth", "positive", "by")},
            **{name: options[name] for name in ("scale", "bands", "sheet")},
            subjects=options["subject"],
            weights=False if options["unweighted"] else options["weight"],
            other_tones={name: name for name in options["also"] or ()},
        )
        if options["json"]:
            self.stdout.write(json.dumps(found.as_dict(), indent=2, allow_nan=False))
        else:
            self.stdout.write("\n\n".join(map(_as_text, found.measures)))
        for note in found.notes:
            self.say(note)


def _as_text(found: Breakdown) -> str:
    def written(value: float, low: float | None, high: float | None) -> str:
        style = ".1%" if found.is_share else ".4g"
        interval = "no interval" if low is None else f"{low:{style}} to {high:{style}}"
        return f"{value:{style}} ({interval})"

    def between(gap: Gap) -> str:
        p = "" if gap.p is None else ", p < 0.001" if gap.p < 0.001 else f", p = {gap.p:.2g}"
        return f"{gap.highest} less {gap.lowest}, {written(gap.value, gap.low, gap.high)}{p}"

    width = max((len(group.label) for group in found.groups), default=0) + 2
    lines = [found.title, f"{'':<{width}}{'n':>8}{'subjects':>10}  value (95% interval)"]
    for group in found.groups:
        row = f"{group.label:<{width}}{group.n:>8}{group.subjects:>10}"
        thin = f"  thin: under {THIN} subjects" if group.thin else ""
        lines.append(f"{row}  {written(group.value, group.low, group.high)}{thin}")
    if found.gap is None:
        return "\n".join([*lines, "There is no gap, as there are not two groups."])
    verdict = "It is clear." if found.gap.significant else "It could be chance."
    lines.append(f"Widest gap: {between(found.gap)}. {verdict}")
    if found.clear_gap and found.clear_gap != found.gap:
        lines.append(f"Widest clear gap: {between(found.clear_gap)}.")
    for check in found.checks:
        size = f"{written(check.gap.value, check.gap.low, check.gap.high)}, " if check.gap else ""
        lines.append(f"With {check.labels}: {size}{check.verdict}")
    return "\n".join(lines)
