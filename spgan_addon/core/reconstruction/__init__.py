"""Dense point clouds and closed surfaces, reconstructed from a shape's points."""
