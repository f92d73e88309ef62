"""Prints the number for the numeral in its argument, or the name of the error."""

import sys

from roman import from_roman

try:
    print(from_roman(sys.argv[1]))
except Exception as error:
    print(type(error).__name__)
