"""Collections of distinct meshes, and scattering them on surfaces."""
