"""Plots the agreement in a study's latest round: python plot.py STUDY_URL TOKEN agreement.png"""

import json
import sys
from urllib.request import Request, urlopen

import pandas

import greycard

url, token, picture = sys.argv[1:]  # the study's address, such as http://localhost:8000/studies/1/
server, study = url.rstrip("/").rsplit("/studies/", 1)


def get(path):
    return urlopen(Request(f"{server}/api/v1/{path}", headers={"Authorization": f"Bearer {token}"}))


sets = json.load(get(f"studies/{study}/sets/"))["results"]
rounds = [one for each in sets for one in json.load(get(f"sets/{each['id']}/rounds/"))["results"]]
latest = max(one["id"] for one in rounds if one["state"] != "draft")
ratings = pandas.read_csv(get(f"rounds/{latest}/exports/ratings.csv"), dtype=str)

found = greycard.agreement(ratings)
print(found.to_frame().to_csv())
found.plot().savefig(picture)
