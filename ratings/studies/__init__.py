"""Studies and their people: members, invitations and consent."""

from ratings.studies.editing import create_study, update_study
from ratings.studies.members import adopt_studies, change_member

__all__ = ["adopt_studies", "change_member", "create_study", "update_study"]
