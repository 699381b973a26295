"""Run folders, and the figures that follow from them."""
