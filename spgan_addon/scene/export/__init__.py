"""Writers of shape files and model files.

`sources` resolves the selection, `proxies` builds a temporary copy of each object's visible
geometry, and `stills`, `game_assets` and `animations` pass the proxies to an encoder or a Blender
exporter. `files` plans the files of an export.
"""
