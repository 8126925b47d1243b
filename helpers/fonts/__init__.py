"""Font files in, data sets and font files out."""
