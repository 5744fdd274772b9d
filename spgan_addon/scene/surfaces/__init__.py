"""The meshes that follow shapes, which the code calls surfaces, and dense clouds."""
