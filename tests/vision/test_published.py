"""The published engine, on stand-in weights: the real ones are not part of the test data."""

import csv
import hashlib
import shutil
import zlib
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

import greycard
from automation.vision import geometry, model_files
from automation.vision.published import PublishedEngine, parsing_from
from automation.vision.published_bisenet import PublishedBiSeNet
from greycard import GreycardError
from tests.support.build import FACES
from tests.support.services import greycard as command


def test_the_network_is_the_published_bisenet(shared):
    state = {}
    with (shared / "bisenet-probe/tensors.csv").open() as file:
        for name, size in list(csv.reader(file))[1:]:
            if not size:
                state[name] = torch.tensor(0)
                continue
            shape = tuple(map(int, size.split("x")))
            u = np.random.RandomState(zlib.crc32(name.encode())).uniform(-1, 1, shape)
            if len(shape) == 4:
                values = u * np.sqrt(3 / np.prod(shape[1:]))
            else:
                values = name.endswith(("weight", "running_var")) + 0.2 * u
            state[name] = torch.from_numpy(values).float()
    network = PublishedBiSeNet().eval()
    network.load_state_dict(state)
    with torch.no_grad():
        logits = network(
            torch.from_numpy(np.random.RandomState(0).uniform(-2, 2, (1, 3, 512, 512))).float()
        )
    assert (
        np.abs(
            logits[0, :, ::32, ::32].numpy() - np.load(shared / "bisenet-probe/logits.npy")
        ).max()
        < 1e-3
    )


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    """Randomly initialised networks, saved as the real ones are."""
    transformers = pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("models")
    torch.manual_seed(0)
    config = transformers.MobileNetV2Config(
        depth_multiplier=0.25, output_stride=16, id2label={0: "background", 1: "cat", 2: "person"}
    )
    transformers.MobileNetV2ForSemanticSegmentation(config).save_pretrained(folder / "deeplab")
    torch.save(PublishedBiSeNet().state_dict(), folder / "79999_iter.pth")
    return folder


def trust(monkeypatch, path):
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    monkeypatch.setattr(model_files, "BISENET", replace(model_files.BISENET, sha256=digest))


def test_weights_with_another_hash_are_refused(stand_ins):
    with pytest.raises(GreycardError, match="is not the published bisenet"):
        PublishedEngine("cpu", stand_ins)
    listing = command("models", "--models", stand_ins).stdout
    assert "bisenet: wrong hash" in listing
    assert "deeplab: ready" in listing
    assert "non-commercial" in listing


def test_a_checkpoint_that_holds_code_is_not_run(stand_ins, tmp_path, monkeypatch):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    shutil.copytree(stand_ins / "deeplab", tmp_path / "deeplab")
    torch.save(Trap(), tmp_path / "79999_iter.pth")
    trust(monkeypatch, tmp_path / "79999_iter.pth")
    with pytest.raises(Exception, match="Weights only"):
        PublishedEngine("cpu", tmp_path)
    assert not (tmp_path / "ran").exists()


def test_deeplab_sees_the_whole_photo_and_uses_its_own_person_label(stand_ins, monkeypatch):
    trust(monkeypatch, stand_ins / "79999_iter.pth")
    engine, seen = PublishedEngine("cpu", stand_ins), []
    engine.segmenter.register_forward_pre_hook(
        lambda _, a, k: seen.append(k["pixel_values"]), with_kwargs=True
    )
    photo = Image.new("RGB", (900, 300), "white")
    photo.paste("black", (0, 0, 20, 300))
    bias = engine.segmenter.segmentation_head.classifier.convolution.bias.data
    for winner, backdrop in ((2, 0), (1, 255)):
        bias[:] = torch.eye(3)[winner] * 50
        assert engine.survey(photo, photo).backdrop.getextrema() == (backdrop, backdrop)
    assert seen[0].shape == (1, 3, 513, 513)
    assert (seen[0][0, 0, 0, 0], seen[0][0, 0, 0, -1]) == (-1, 1)


def drawn_face(eyes=True):
    """CelebAMask-HQ classes, drawn on the alignment template."""
    image = Image.new("L", (512, 512))
    draw, points = ImageDraw.Draw(image), geometry.TEMPLATE * 512
    draw.ellipse((125, 70, 385, 470), 1)
    for (x, y), value in zip(points[:2], (5, 4), strict=True):
        draw.ellipse((x - 28, y - 11, x + 28, y + 11), value if eyes else 17)
    draw.rectangle((226, 240, 286, 340), 10)
    draw.ellipse((points[3, 0], 370, points[4, 0], 408), 12)
    return np.asarray(image).astype(np.int64)


@pytest.mark.parametrize("eyes", [True, False])
def test_landmarks_come_from_the_masks(eyes):
    parsing = parsing_from(drawn_face(eyes))
    assert parsing.landmarks == pytest.approx(geometry.TEMPLATE, abs=0.012)
    assert (np.asarray(parsing.skin) > 0).sum() == np.isin(drawn_face(eyes), (1, 10)).sum()


def test_the_whole_pipeline_runs_and_records_the_engine(stand_ins, monkeypatch):
    trust(monkeypatch, stand_ins / "79999_iter.pth")
    # Random weights find no skin, so the parser's last step is given a face to report.
    logits = torch.eye(19)[torch.from_numpy(drawn_face())].permute(2, 0, 1)[None]
    forward = PublishedBiSeNet.forward
    monkeypatch.setattr(PublishedBiSeNet, "forward", lambda self, x: forward(self, x) * 0 + logits)
    result = greycard.rate(FACES[0], engine="published", models=stand_ins)
    assert result.ita == pytest.approx(greycard.rate(FACES[0]).ita, abs=10)
    assert result.row()["engine"] == "published"
    assert [name.split("@")[0] for name in result.weights.split()] == ["bisenet", "deeplab"]


def test_fetching_checks_the_hash_and_explains_a_failure(tmp_path, monkeypatch):
    hub = pytest.importorskip("huggingface_hub")

    def download(repository, name, local_dir):
        if name == "model.safetensors" or "absent" in repository:
            raise OSError("404")
        local_dir.mkdir(exist_ok=True)
        (local_dir / name).write_text(name)

    monkeypatch.setattr(hub, "hf_hub_download", download)
    assert model_files.DEEPLAB.fetch(tmp_path) == model_files.DEEPLAB.find(tmp_path)
    with pytest.raises(GreycardError, match="SHA-256"):
        model_files.BISENET.fetch(tmp_path)
    assert model_files.BISENET.state(tmp_path) == "missing"
    with pytest.raises(GreycardError, match="on another machine"):
        replace(model_files.BISENET, repository="absent/model").fetch(tmp_path)
