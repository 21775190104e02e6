"""The default engine: one small network for backdrop, skin and landmarks."""

import hashlib
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from automation.vision.parts import Parsing, Part, Scene
from automation.vision.small_bisenet import COARSE, FINE, ConvBn, SmallBiSeNet

WEIGHTS = Path(__file__).with_name("weights") / "small-bisenet.safetensors"


def as_batch(image: Image.Image, device: str) -> Tensor:
    """An RGB image as a batch of one, from 0 to 255, with channels last in memory."""
    return torch.from_numpy(np.array(image))[None].to(device).permute(0, 3, 1, 2).float()


def as_mask(chance: Tensor) -> Image.Image:
    return Image.fromarray((chance * 255).round().byte().cpu().numpy())


class BuiltinEngine:
    coarse, fine = COARSE, FINE

    def __init__(self, device: str) -> None:
        data = WEIGHTS.read_bytes()
        self.weights = f"small-bisenet@{hashlib.sha256(data).hexdigest()[:12]}"
        self.device = device
        self.network = SmallBiSeNet().eval()
        self.network.load_state_dict(safetensors.torch.load(data))
        for module in list(self.network.modules()):
            if isinstance(module, ConvBn):
                module.fold()
        self.network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.inference_mode()
    def survey(self, photo: Image.Image, overview: Image.Image) -> Scene:
        chances = self.network(as_batch(overview, self.device))[0][0].contiguous().softmax(0)
        face = chances[Part.SKIN : Part.REST].sum(0)
        return Scene(as_mask(chances[Part.BACKDROP]), (face > 0.4).cpu().numpy())

    @torch.inference_mode()
    def parse(self, crop: Image.Image) -> Parsing:
        logits, landmarks = self.network(as_batch(crop, self.device))
        chances = logits.contiguous().softmax(1)
        skin = chances[:, [Part.SKIN, Part.NOSE]].sum(1, keepdim=True)
        return Parsing(
            as_mask(functional.interpolate(skin, crop.width, mode="bilinear")[0, 0]),
            chances.mean((0, 2, 3)).cpu().double().numpy(),
            landmarks[0].cpu().double().numpy(),
        )
