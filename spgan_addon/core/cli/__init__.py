"""The command line that `spgan` and `blender -b --command spgan` share."""
