"""How the built-in weights and the composite faces are made. See training/README.md."""
