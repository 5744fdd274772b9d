"""What a game engine needs besides a mesh: LODs, collision hulls, lightmap UVs and an atlas."""
