"""A simulated rater that speaks to a real server as the desk does."""

from __future__ import annotations

import http.client
import json
from http.cookies import SimpleCookie
from typing import Any


class HttpRater:
    SEND_EVERY, REFILL_AT, RECOUNT_EVERY = 4, 4, 50  # as in static/desk/desk.js

    def __init__(self, port: int, token: str) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        self.cookies: dict[str, str] = {}
        self.session = ""
        desk = self.request(f"/join/{token}/")[0].headers["Location"]
        self.request(desk)
        self.api = f"/api/v1/desk/{desk.split('/')[2]}"

    def request(self, path: str, body: object = None) -> tuple[http.client.HTTPResponse, bytes]:
        headers = {
            "Cookie": "; ".join(map("=".join, self.cookies.items())),
            "X-CSRFToken": self.cookies.get("greycard_csrf", ""),
            "Content-Type": "application/json",
        }
        try:
            payload = None if body is None else json.dumps(body).encode()
            self.connection.request("POST" if payload else "GET", path, payload, headers)
            response = self.connection.getresponse()
            data = response.read()
        except (OSError, http.client.HTTPException) as error:
            self.connection.close()
            raise ConnectionError(f"{path}: {error!r}") from error
        if response.status >= 400:
            raise ConnectionError(f"{path} gave {response.status}")
        for header in response.headers.get_all("Set-Cookie", []):
            self.cookies |= {name: cookie.value for name, cookie in SimpleCookie(header).items()}
        return response, data

    def sit_down(self) -> None:
        display = {"grey_steps": "all", "night_light": "off", "room_light": "lamps"}
        self.session = json.loads(self.request(f"{self.api}/sessions/", display)[1])["session"]

    def exchange(self, answers: list[dict[str, Any]]) -> tuple[list[str], list[dict[str, Any]]]:
        """Each answer's outcome, and the next trials."""
        reply = json.loads(self.request(f"{self.api}/exchange/", answers)[1])
        return [receipt["outcome"] for receipt in reply["receipts"]], reply["trials"]

    def answer_to(self, trial: dict[str, Any], value: int) -> dict[str, Any]:
        answer = {"id": trial["token"], "trial": trial["token"], "value": value}
        return answer | {"milliseconds": 900, "session": self.session}

    def deal(self) -> list[dict[str, Any]]:
        return self.exchange([])[1]

    def answer(self, trial: dict[str, Any], value: int) -> str:
        reply = self.request(f"{self.api}/exchange/?deal=no", [self.answer_to(trial, value)])[1]
        return str(json.loads(reply)["receipts"][0]["outcome"])
