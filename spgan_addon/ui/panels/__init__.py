"""Sidebar panels, menus and the preferences page."""
