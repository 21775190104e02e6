"""Rounds: their life cycle, their roster of raters, and their progress."""

from ratings.rounds.lifecycle import (
    MAX_REPEAT_PERCENT,
    add_photos,
    choose_photos,
    clone_round,
    close_round,
    create_paper_rounds,
    create_round,
    delete_draft,
    open_round,
    redraft,
    set_known_answer,
    update_round,
)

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
    "update_round",
]
