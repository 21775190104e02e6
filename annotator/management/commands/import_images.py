from contextlib import ExitStack
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from annotator.management import analysis_options, base, database
from annotator.results.exports import tables
from automation.analysis import runs
from automation.vision.settings import Settings
from ratings.errors import GreycardError
from ratings.models import ImageSet, Upload
from ratings.photos import metadata, uploads
from ratings.reading import sources
from ratings.reading.tables import Table, read_table_file


class Command(base.Command):
    help = "Add photos to a study, and print a CSV report with one row for each file."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "paths", nargs="*", type=Path, metavar="PATH", help="files, folders or ZIPs"
        )
        base.add_study_options(parser)
        parser.add_argument("--set", help="the image set's name (default: the first path's)")
        analysis_options.add_analysis_options(parser)
        parser.add_argument(
            "--boxes",
            dest="faces",
            action="store_const",
            const="boxes",
            help="use the metadata's boxes",
        )
        parser.add_argument(
            "--folder-column", default="", metavar="NAME", help="keep sub-folders in it"
        )
        parser.add_argument("--metadata", type=Path, metavar="FILE", help="CSV or xlsx")
        parser.add_argument("--sheet", help="of a workbook that has several")
        parser.add_argument("--image-column", metavar="NAME", help="of the metadata")
        parser.add_argument("--subject-column", metavar="NAME", help="of the metadata")

    def handle(self, *args: Any, **options: Any) -> None:
        paths = options["paths"]
        if not paths and not (options["metadata"] and options["set"]):
            raise GreycardError("Give photos to add, or --set and --metadata.")
        # Whatever can be refused is read before anything is stored.
        table = (
            read_table_file(options["metadata"], options["sheet"]) if options["metadata"] else None
        )
        with ExitStack() as stack:
            found = sources.from_paths(paths, stack)
            if paths and not found:
                raise GreycardError(f"There are no files in {', '.join(map(str, paths))}.")
            database.prepare()
            image_set = self._image_set(options)
            if found:
                folder = paths[0].resolve().name if len(paths) == 1 and paths[0].is_dir() else ""
                column = options["folder_column"][:100]
                self._upload(
                    uploads.start_upload(image_set, None, column, sources.clean_name(folder)), found
                )
        if table:
            self._join(image_set, table, options)

    @transaction.atomic
    def _image_set(self, options: dict[str, Any]) -> ImageSet:
        study, is_new = database.find_or_create_study(options["study"], options["admin"])
        name = options["set"] or sources.clean_name(options["paths"][0].resolve().stem)
        given = analysis_options.given_settings(options)
        image_set = study.image_sets.filter(name=name[:200]).first()
        if image_set is None:
            image_set = runs.create_image_set(study, name[:200], Settings(**given), None)
            if "correction" not in given:
                self.say("No colour correction, so results are uncalibrated. See --correction.")
        run = runs.current_run(image_set)
        if run and any(run.options[key] != value for key, value in given.items()):
            raise GreycardError(f"“{name}” has other settings ({run}). Change them on its page.")
        if run and options["ranges"]:
            runs.configure(
                image_set, run.settings, None, runs.find_ranges(study, options["ranges"])
            )
        self.say(f"{'New study' if is_new else 'Study'} {study.pk}, “{study}”; image set “{name}”.")
        return image_set

    def _upload(self, upload: Upload, found: list[sources.Source]) -> None:
        runs.add_files(upload, found, base.Ticker(self, len(found), "files"))
        self.write_csv(tables.upload_report(upload))
        counts = upload.counts()
        self.say(", ".join(f"{count:,} {outcome}" for outcome, count in counts.items()) + ".")
        if not counts["added"] + counts["skipped"]:
            raise GreycardError("None of the files is a photo that can be read.")
        self.say("They are analysed while greycard serve runs.")

    def _join(self, image_set: ImageSet, table: Table, options: dict[str, Any]) -> None:
        join = metadata.plan_join(
            image_set, table, options["image_column"], options["subject_column"]
        )
        runs.import_metadata(image_set, join, None)
        self.say(" ".join(table.notes))
        self.say(f"Metadata joined to {len(join.values):,} photos by “{join.image_column}”.")
        if loose := join.matches.by_name_alone:
            self.say(
                f"{len(loose):,} rows, such as {loose[0]}, were joined though their folder differs."
            )
        for problem, names in (
            ("Rows that match no photo", join.matches.unknown),
            ("Rows that could mean more than one photo", join.matches.ambiguous),
            ("Photos with no row", join.photos_left_out),
        ):
            if names:
                self.say(f"{problem} ({len(names):,}): {', '.join(names)}")
