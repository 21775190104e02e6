"""The classes that the built-in network tells apart."""

from enum import IntEnum


class Part(IntEnum):
    BACKDROP = 0
    SKIN = 1
    EYES = 2
    BROWS = 3
    NOSE = 4
    LIPS = 5
    REST = 6  # hair, ears, neck, clothes, glasses and whatever covers the face
