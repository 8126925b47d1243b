"""Finish a pixel font from a few drawn glyphs."""
