"""The generator of the `horizon` suite."""
