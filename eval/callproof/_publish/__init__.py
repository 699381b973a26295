"""What leaves the machine: built datasets, cards and calibration text."""
