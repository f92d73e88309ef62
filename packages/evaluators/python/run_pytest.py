"""Usage: run_pytest.py < PLAN

Runs pytest in the current folder as the plan says, and writes each listed test's outcome to a signed report.
"""

import os
import sys

if __name__ == "__main__":
    sys.path.insert(0, os.path.dirname(__file__))
    from eval_guard_pytest.session import run

    del sys.path[0]
    sys.exit(run())
