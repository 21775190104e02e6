"""Rounds: their life cycle, their roster of raters, and their progress."""

from ratings.rounds.drafts import clone_round, create_paper_rounds, create_round
from ratings.rounds.items import add_photos, choose_photos, set_known_answer, set_known_answers
from ratings.rounds.lifecycle import close_round, delete_draft, open_round, redraft
from ratings.rounds.settings import MAX_REPEAT_PERCENT, update_round

__all__ = [
    "MAX_REPEAT_PERCENT",
    "add_photos",
    "choose_photos",
    "clone_round",
    "close_round",
    "create_paper_rounds",
    "create_round",
    "delete_draft",
    "open_round",
    "redraft",
    "set_known_answer",
    "set_known_answers",
    "update_round",
]
