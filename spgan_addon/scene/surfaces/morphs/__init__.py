"""The surface of a keyed shape: each key's own mesh, played by shape keys and drivers."""
