"""BiSeNet as laid out in the CelebAMask-HQ checkpoint, whose tensor names fix the attributes."""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn import functional

CLASSES = 19


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)


def _unit(inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    layers = {
        "conv": _conv(inputs, outputs, kernel),
        "bn": nn.BatchNorm2d(outputs),
        "relu": nn.ReLU(),
    }
    return nn.Sequential(OrderedDict(layers))


def _head(inputs: int, middle: int) -> nn.Sequential:
    return nn.Sequential(
        OrderedDict(conv=_unit(inputs, middle), conv_out=_conv(middle, CLASSES, 1))
    )


def _pooled(x: Tensor) -> Tensor:
    return x.mean((2, 3), keepdim=True)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = _conv(inputs, outputs, 3, stride), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = _conv(outputs, outputs, 3), nn.BatchNorm2d(outputs)
        shortcut = (
            [_conv(inputs, outputs, 1, stride), nn.BatchNorm2d(outputs)] if stride > 1 else []
        )
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.downsample(x) + self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())))


class _ResNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = _conv(3, 64, 7, 2), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(_Block(max(64, width // 2), width), _Block(width, width))
            for width in (64, 128, 256, 512)
        )

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        by8 = self.layer2(
            self.layer1(functional.max_pool2d(self.bn1(self.conv1(x)).relu(), 3, 2, 1))
        )
        by16 = self.layer3(by8)
        return by8, by16, self.layer4(by16)


class _Refinement(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.conv = _unit(inputs, 128)
        self.conv_atten, self.bn_atten = _conv(128, 128, 1), nn.BatchNorm2d(128)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        return x * torch.sigmoid(self.bn_atten(self.conv_atten(_pooled(x))))


class _ContextPath(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.resnet = _ResNet()
        self.arm16, self.arm32 = _Refinement(256), _Refinement(512)
        self.conv_head16, self.conv_head32 = _unit(128, 128), _unit(128, 128)
        self.conv_avg = _unit(512, 128, 1)

    def forward(self, x: Tensor) -> Tensor:
        by8, by16, by32 = self.resnet(x)
        context = self.arm32(by32) + self.conv_avg(_pooled(by32))
        context = self.arm16(by16) + self.conv_head32(
            functional.interpolate(context, by16.shape[2:])
        )
        # The stride-8 features stand in for the spatial path.
        return torch.cat([by8, self.conv_head16(functional.interpolate(context, by8.shape[2:]))], 1)


class _Fusion(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convblk = _unit(256, 256, 1)
        self.conv1, self.conv2 = _conv(256, 64, 1), _conv(64, 256, 1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.convblk(x)
        return x + x * torch.sigmoid(self.conv2(self.conv1(_pooled(x)).relu()))


class PublishedBiSeNet(nn.Module):
    """Takes normalised RGB of shape (n, 3, 512, 512), and returns 19 logits for each pixel."""

    def __init__(self) -> None:
        super().__init__()
        self.cp, self.ffm, self.conv_out = _ContextPath(), _Fusion(), _head(256, 256)
        # Used only in training, but the checkpoint has them and is loaded strictly.
        self.conv_out16, self.conv_out32 = _head(128, 64), _head(128, 64)

    def forward(self, x: Tensor) -> Tensor:
        logits = self.conv_out(self.ffm(self.cp(x)))
        result: Tensor = functional.interpolate(
            logits, x.shape[2:], mode="bilinear", align_corners=True
        )
        return result
