from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotator.management import base
from automation.vision.model_files import MODELS, models_folder


class Command(base.Command):
    help = "List the networks' weights with their licence and state, or download them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--fetch", nargs="*", choices=MODELS, help="download these from Hugging Face; or all"
        )
        parser.add_argument("--models", type=Path, metavar="DIR", help="instead of GREYCARD_MODELS")

    def handle(self, *args: Any, **options: Any) -> None:
        folder = options["models"] or models_folder()
        for name in () if options["fetch"] is None else options["fetch"] or MODELS:
            if not MODELS[name].state(folder).startswith("ready"):
                self.say(f"Fetching {name}. Licence: {MODELS[name].licence}.")
                MODELS[name].fetch(folder)
        self.stdout.write("builtin: ready\n  backdrop, skin and landmarks; part of the package")
        self.stdout.write("  licence: MIT; the model card credits its training data")
        for model in MODELS.values():
            self.stdout.write(f"{model.name}: {model.state(folder)}\n  {model.purpose}")
            self.stdout.write(
                f"  licence: {model.licence}\n  source: huggingface.co/{model.repository}"
            )
            self.stdout.write(f"  place: {model.find(folder) or folder / model.name}")
