"""File suffixes of the supported formats."""

GLTF_SUFFIXES = (".glb", ".gltf")
BLENDER_SUFFIXES = (".fbx", ".usd", ".usda", ".usdc", ".usdz", ".blend")
HDF5_SUFFIXES = (".h5", ".hdf5")
NUMPY_SUFFIXES = (".npy", ".npz")
TABLE_SUFFIXES = (".xyz", ".pts", ".csv", ".txt")
GRID_SUFFIXES = (".binvox", *NUMPY_SUFFIXES)
Y_UP_SUFFIXES = (*GLTF_SUFFIXES, ".obj", *HDF5_SUFFIXES, ".binvox")

_MESH_SUFFIXES = (*GLTF_SUFFIXES, ".obj", ".off", ".stl", ".ply", *BLENDER_SUFFIXES)
_CLOUD_SUFFIXES = (*HDF5_SUFFIXES, ".pcd", *TABLE_SUFFIXES)
# For each kind of set: every suffix, in order of preference for a shape saved in several formats.
SUFFIXES_BY_KIND = {
    "points": (*_MESH_SUFFIXES, *NUMPY_SUFFIXES, *_CLOUD_SUFFIXES, ".binvox"),
    "voxels": (*_MESH_SUFFIXES, *GRID_SUFFIXES, *_CLOUD_SUFFIXES),
}
SUPPORTED_SUFFIXES = frozenset(SUFFIXES_BY_KIND["points"])
