#!/bin/bash
# If check.py itself cannot run, no reward is written, and that is never read as a zero.
python3 -I "$EVAL_TESTS_DIR/check.py"
