"""The part of the `pytest` kind that runs in the sandbox, in one process with the submission."""
