"""Step 1: MediaPipe's face mesh and person matte for every photo.

MediaPipe needs NumPy 1, so this runs in an environment of its own and imports nothing from
the project.
"""

import argparse
import sys
from pathlib import Path

import mediapipe
import numpy as np
from PIL import Image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="folders of JPEG portraits")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)

    mesher = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True, refine_landmarks=True)
    segmenter = mediapipe.solutions.selfie_segmentation.SelfieSegmentation(model_selection=0)
    for path in sorted(path for folder in args.folders for path in folder.glob("*.jpg")):
        image = Image.open(path).convert("RGB")
        pixels = np.asarray(image)
        faces = mesher.process(pixels).multi_face_landmarks
        if not faces:
            print(f"{path}: no face, left out", file=sys.stderr)
            continue
        mirrored = np.ascontiguousarray(pixels[:, ::-1])
        matte = segmenter.process(pixels).segmentation_mask.copy()
        matte += segmenter.process(mirrored).segmentation_mask[:, ::-1]
        np.savez_compressed(
            args.out / f"{path.stem}.npz",
            photo=str(path.resolve()),
            mesh=np.array([(point.x, point.y) for point in faces[0].landmark]) * image.size,
            person=np.rint(matte.clip(0, 2) * 127.5).astype(np.uint8),
        )


if __name__ == "__main__":
    main()
