"""The only evidence that the host reads. What was written before a crash or a hang is kept."""

from __future__ import annotations

from hashlib import sha3_256
from io import FileIO
from json.encoder import encode_basestring_ascii as quote
from os import getpid
from threading import RLock

MAX_FINDINGS = 20
MAX_MESSAGE_CHARACTERS = 500


class Report:
    """Each line is signed together with its number, so whoever lacks the key can only cut the report short.

    The functions that it uses are bound at import, where a test's mocks do not reach them.
    """

    def __init__(self, path: str, key: str) -> None:
        self.file = FileIO(path, "a")
        self.key = key
        self.owner = getpid()
        self.lock = RLock()
        self.lines = 0
        self.findings: set[tuple[str, str]] = set()

    def add(self, kind: str, subject: str = "", message: str = "") -> None:
        # A forked child would repeat its parent's line numbers.
        if getpid() != self.owner:
            return
        record = f"[{quote(kind)},{quote(subject)},{quote(message[:MAX_MESSAGE_CHARACTERS])}]"
        with self.lock:
            signature = sha3_256(f"{self.key} {self.lines} {record}".encode()).hexdigest()
            self.lines += 1
            line = f"{signature} {record}\n".encode()
            while line:
                line = line[self.file.write(line) :]

    def accuse(self, rule: str, subject: str) -> None:
        """Records an interference with the tests, after which no pass counts."""
        if len(self.findings) < MAX_FINDINGS and (rule, subject) not in self.findings:
            self.findings.add((rule, subject))
            self.add("finding", rule, subject)
