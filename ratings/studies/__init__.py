"""Studies and their people: members, invitations and consent."""
