import csv

from django.urls import reverse
from playwright.sync_api import expect

from automation.analysis import runs
from ratings.photos import ijbc, renditions
from ratings.storage import files
from tests.support import build


def test_every_case_through_the_upload_page(server, study, admin_page, shared):
    with (shared / "cases/expected.csv").open() as file:
        cases = list(csv.DictReader(file))
    photos = build.image_set(study, 0, correction="none")
    admin_page.goto(server.url + reverse("upload", args=[photos.pk]))
    admin_page.get_by_label("Choose files").set_input_files(
        [shared / "cases" / case["file"] for case in cases]
    )
    expect(admin_page.get_by_role("row", name="truncated.jpg")).to_contain_text(
        "cut short", timeout=30_000
    )
    expect(admin_page.get_by_role("row", name="grey-as-rgb.jpg")).to_contain_text("no skin tone")
    build.analyse()

    refused = dict(
        photos.uploads.first().entries.filter(outcome="refused").values_list("name", "status")
    )
    results = {
        analysis.photo.name: analysis.result for analysis in runs.current_run(photos).analyses.all()
    }
    for case in cases:
        assert (refused.get(case["file"]) or results[case["file"]].status) == case["status"], case
        if case["status"] == "ok":
            assert abs(results[case["file"]].ita - results["plain.png"].ita) <= float(
                case["ita_within"]
            )

    phone = photos.photos.get(name="phone-rotated.jpg")
    assert files.load(phone.file) == (shared / "cases/phone-rotated.jpg").read_bytes()
    hidden = build.Image.open(shared / "cases/phone-rotated.jpg").info["comment"]
    for options in ({}, {"colours": "corrected", "crop_to_face": True, "cover_eyes": True}):
        shown = renditions.jpeg_of(build.opened(photos, **options).items.get(photo=phone).rendition)
        assert hidden not in shown
        assert b"Exif" not in shown


def test_dropping_a_large_folder_over_a_bad_connection(server, study, admin_page, tmp_path):
    for number in range(260):
        path = tmp_path / f"dropped/{'éa'[number % 2]}/{number}.PNG"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(build.encoded([[(number % 256, number // 256, 99)]]))
    (tmp_path / "dropped/Thumbs.db").touch()
    photos, page = build.image_set(study, 0), admin_page
    page.goto(server.url + reverse("upload", args=[photos.pk]))
    page.get_by_label("Keep sub-folders").fill("group")
    page.route("**/files/", lambda route: route.abort(), times=1)
    devtools, box = page.context.new_cdp_session(page), page.locator("#drop").bounding_box()
    data = {"items": [], "files": [str(tmp_path / "dropped")], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send(
            "Input.dispatchDragEvent",
            {"type": step, "x": box["x"] + 9, "y": box["y"] + 9, "data": data},
        )
    expect(page.locator(".figures dd")).to_have_text(["260", "0", "0"], timeout=30_000)
    assert photos.photos.get(name="é/0.PNG").metadata == {"group": "é"}


def test_the_metadata_preview_lets_the_user_map_columns(server, study, admin_page):
    photos, page = build.image_set(study, 2), admin_page
    page.goto(server.url + reverse("metadata", args=[photos.pk]))
    table = "image\tshot\twho\np0\tp1\t007\nzz\tp0\t008\n".encode("utf-16")
    page.get_by_label("Table", exact=True).set_input_files(
        {"name": "m.txt", "mimeType": "text/plain", "buffer": table}
    )
    for text in ("UTF-16 text with tabs", "Rows that match no photo: 1", "Photos with no row: 1"):
        expect(page.get_by_text(text)).to_be_visible()
    assert not any(photo.metadata for photo in photos.photos.all())
    page.get_by_label("File names").select_option("shot")
    expect(page.get_by_role("button", name="Import for 2 photos")).to_be_visible()
    with page.expect_response("**/metadata/"):
        page.get_by_label("Subject").select_option("who")
    page.get_by_role("button", name="Import for 2 photos").click()
    expect(page.get_by_text("Metadata joined to 2 photos")).to_be_visible()
    photos.refresh_from_db()
    assert (photos.subject_column, photos.photos.get(name="p1.jpg").metadata["who"]) == (
        "who",
        "007",
    )


def test_picking_ijbc_exemplars_by_eye(server, study, admin_page, ijbc_folder):
    panel = ijbc.import_ijbc(ijbc_folder, study, None, per_tone=2)[0]
    admin_page.goto(server.url + reverse("panel", args=[panel.pk]))
    for value in range(1, 7):
        admin_page.locator(f"#type-{value} button.candidate").last.click()
        expect(admin_page.locator("[aria-pressed=true]")).to_have_count(value)
    assert all("fair" in exemplar.origin for exemplar in panel.chosen())
    assert build.opened(build.bulk_set(study, 1), panel=panel).state == "open"


def choose_table(page, text):
    file = {"name": "table.csv", "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label("Table", exact=True).set_input_files(file)


def test_correcting_an_imports_layout_and_its_name(server, study, admin_page):
    build.draft(build.image_set(study, 1))
    page = admin_page
    page.goto(server.url + reverse("import-ratings", args=[study.pk]))
    choose_table(page, "image,participant,skin_type,a,b,c\nx,p1,6,1,2,2\ny,p2,6,3,3,4")
    expect(page.get_by_role("alert")).to_contain_text("Choose the layout")
    page.get_by_label("Layout").select_option("One image a row")
    expect(page.get_by_role("alert")).to_contain_text("List the raters' columns")
    for count, rater in enumerate("abc", 1):
        page.get_by_role("checkbox", name=rater, exact=True).check()
        expect(page.get_by_role("button", name=f"by {count} rater")).to_be_visible()

    # Typing a name and then pressing the button slowly must not lose the click.
    name, button = page.get_by_label("Name of the new round"), page.get_by_text("Import 6 ratings")
    name.fill("Secret round")
    button.click(delay=400)
    expect(page.get_by_role("alert")).to_contain_text("already has a round named")
    name.fill("Old ratings")
    button.click(delay=400)
    expect(page.get_by_role("heading", name="Old ratings")).to_be_visible()
    rows = build.table(study.rounds.get(name="Old ratings"))
    assert [(row["image"], row["consensus"]) for row in rows] == [("x", "2"), ("y", "3")]
