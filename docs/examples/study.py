"""Runs a study through the API: python study.py URL TOKEN PHOTOS.zip > consensus.csv"""

import sys
import time

import requests

url, token, photos = sys.argv[1:]
session = requests.Session()
session.headers["Authorization"] = f"Bearer {token}"


def call(method, path, **options):
    response = session.request(method, f"{url}/api/v1/{path}", **options)
    if not response.ok:
        sys.exit(f"{path}: {response.text}")
    return response.json() if "json" in response.headers["Content-Type"] else response.text


study = call("POST", "studies/", json={"name": "From a script"})["id"]
# "grey" is right only for a backdrop of known grey; "balance" suits any plain, neutral one.
image_set = call("POST", f"studies/{study}/sets/", json={"name": "A", "correction": "balance"})[
    "id"
]
upload = call("POST", f"sets/{image_set}/uploads/")["id"]
with open(photos, "rb") as file:
    call("POST", f"uploads/{upload}/files/", files={"files": file})
while (analysis := call("GET", f"sets/{image_set}/")["analysis"])["waiting"]:
    time.sleep(1)
if analysis["warning"]:
    print(analysis["warning"], file=sys.stderr)

round_id = call("POST", f"sets/{image_set}/rounds/", json={"name": "Round 1"})["id"]
call("POST", f"rounds/{round_id}/open/")
invitation = call("POST", f"rounds/{round_id}/invitations/", json={"name": "First rater"})
print("Send this to the rater:", invitation["link"], file=sys.stderr)

# A program can rate too. This one looks at nothing, so it answers "cannot tell".
desk = "desk/" + call("POST", f"rounds/{round_id}/seat/")["key"]
answers = []
while trials := call("POST", f"{desk}/exchange/", json=answers)["trials"]:
    answers = [{"id": trial["token"], "trial": trial["token"], "value": -1} for trial in trials]

print(call("GET", f"rounds/{round_id}/exports/consensus.csv"), end="")
