"""Lets Harbor and Inspect AI use eval-guard in place of Docker."""
