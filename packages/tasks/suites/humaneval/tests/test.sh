#!/bin/bash
python3 -I "$EVAL_TESTS_DIR/check.py"
