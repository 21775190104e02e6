"""Draws simulated photos to try a colour chart on: python chart_photos.py FOLDER

Each has the same composite face beside a ColorChecker, in another light. places.csv says where
the chart is.
"""

import os
import sys
from importlib.resources import files

import numpy as np
from PIL import Image

from automation.vision import charts, colour

LIGHTS = {"daylight": (0.9, 0.9, 0.9), "lamp": (0.75, 0.55, 0.35), "shade": (0.3, 0.36, 0.46)}
LEFT, TOP, PITCH = 450, 160, 60  # the first patch's centre, and the step to the next

scene = np.full((500, 800, 3), 0.18)
face = Image.open(files("ratings.photos") / "exemplars" / "3.jpg")
scene[:, :400] = colour.to_linear(np.asarray(face))
scene[TOP - 40 : TOP + 3 * PITCH + 40, LEFT - 40 : LEFT + 5 * PITCH + 40] = 0.01
centres = (charts.CENTRES * PITCH + (LEFT, TOP)).astype(int)
for (x, y), lab in zip(centres, charts.values_of(charts.DEFAULT), strict=True):
    scene[y - 25 : y + 25, x - 25 : x + 25] = colour.lab_to_light(lab).clip(0)

os.makedirs(photos := os.path.join(sys.argv[1], "photos"), exist_ok=True)
corners = ",".join(map(str, centres[charts.CORNER_PATCHES].ravel()))
with open(os.path.join(sys.argv[1], "places.csv"), "w") as places:
    print("image", *(f"chart_{axis}{n}" for n in "1234" for axis in "xy"), sep=",", file=places)
    for name, light in LIGHTS.items():
        pixels = np.rint(colour.from_linear(scene * light)).astype(np.uint8)
        Image.fromarray(pixels).save(os.path.join(photos, f"{name}.jpg"), quality=95)
        print(f"{name}.jpg,{corners}", file=places)
