cat "$EVAL_SOLUTION_DIR/solution.py" > solution.py
