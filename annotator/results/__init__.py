"""What a round found: the loader, the photo browser and the exports."""
