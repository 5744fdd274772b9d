"""The operators of `bpy.ops.spgan`."""
