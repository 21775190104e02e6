"""Changes that span both apps. Pages, the API and commands all make them here."""
