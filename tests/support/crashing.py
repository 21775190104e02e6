"""Apart from its test, because a fresh worker process has to import it."""

import os

from automation.vision import batch


class Crashing(batch.Rater):
    def _rate(self, path, mask_path):
        if path == "poison":
            os._exit(1)
        return batch.Result("no_face", path)
