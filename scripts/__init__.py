"""Commands that set up all they need: run them as `python -m scripts.NAME`."""
