"""The server's side of the rating desk: who gets which photo, and which answers count."""
