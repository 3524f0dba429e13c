"""From a folder to the figures that a verdict rests on."""
