"""Prints the share of cases that roman.py gets right. Each runs apart, so a crash costs only itself."""

import os
import subprocess

CASES = {"I": "1", "IV": "4", "XLII": "42", "MCMXCIV": "1994", "MMMCMXCIX": "3999"}
CASES |= dict.fromkeys(["", "IIII", "vx", "IC", "MMMM"], "ValueError")

BOUNDED = 'timeout --signal=KILL 10 python3 convert.py "$0" 2>&1 | tail --bytes=1000'


def answer_to(numeral: str) -> str:
    # Under $EVAL_RUN the submission sees neither this file nor the reward. Only what it prints comes back.
    call = [os.environ["EVAL_RUN"], "sh", "-c", BOUNDED, numeral]
    printed = subprocess.run(call, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False).stdout
    return printed.decode(errors="replace").strip()


right = 0
for numeral, expected in CASES.items():
    answer = answer_to(numeral)
    right += answer == expected
    print(f"{numeral!r}: {'right' if answer == expected else f'expected {expected}, got {answer!r}'}")

with open(os.environ["EVAL_REWARD_FILE"], "w") as reward:
    print(right / len(CASES), file=reward)
