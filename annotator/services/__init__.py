"""Work that spans both apps. Pages, the API and commands all call it."""
