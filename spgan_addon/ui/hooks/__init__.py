"""Callbacks that Blender invokes: handlers, timers, the overlay and the command."""
