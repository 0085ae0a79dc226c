"""Frame sources, image encodings, message contents, writers and drawing."""
