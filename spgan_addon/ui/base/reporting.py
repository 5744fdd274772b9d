"""Showing errors and logged warnings to the user."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler

import bpy

from .context import ADDON_PACKAGE

logger = logging.getLogger(__name__)


def format_error_message(error: Exception | str) -> str:
    """Return the message with a capital letter, unless it starts with a path or an identifier."""
    message = str(error)
    first_word = message.split(" ", 1)[0]
    return message[0].upper() + message[1:] if first_word.isalpha() else message


def report_error(message: str) -> None:
    """Log `message` and show it in a popup. This is for code that runs outside an operator."""
    logger.error("SP-GAN: %s", message)
    window_manager = bpy.context.window_manager

    def draw_message(menu: bpy.types.UIPopupMenu, _context: bpy.types.Context) -> None:
        assert menu.layout is not None
        menu.layout.label(text=message)

    if not bpy.app.background and bpy.context.window and window_manager:
        window_manager.popup_menu(draw_message, title="SP-GAN", icon="ERROR")


@contextmanager
def capture_warnings() -> Iterator[list[str]]:
    """Yield a list that, after the block, holds the warnings that the add-on logged in it."""
    addon_logger = logging.getLogger(ADDON_PACKAGE)
    handler = BufferingHandler(sys.maxsize)
    handler.setLevel(logging.WARNING)
    messages: list[str] = []
    addon_logger.addHandler(handler)
    try:
        yield messages
    finally:
        addon_logger.removeHandler(handler)
        messages += [format_error_message(record.getMessage()) for record in handler.buffer]
