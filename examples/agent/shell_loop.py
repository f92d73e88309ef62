"""The least that an agent needs. It runs in the sandbox, and finds its model in the usual variables."""

import json
import os
import subprocess
import sys
import urllib.request

BASH = {
    "name": "bash",
    "description": "Runs a command in the workspace, and gives its output.",
    "parameters": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
}


def ask(messages: list[dict]) -> dict:
    body = {
        "model": os.environ["EVAL_MODEL"],
        "messages": messages,
        "tools": [{"type": "function", "function": BASH}],
    }
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps(body).encode(),
        {"Content-Type": "application/json", "Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]},
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)["choices"][0]["message"]


def run(call: dict) -> dict:
    command = json.loads(call["function"]["arguments"])["command"]
    done = subprocess.run(
        ["bash", "-c", command], capture_output=True, text=True, errors="replace", check=False
    )
    return {"role": "tool", "tool_call_id": call["id"], "content": (done.stdout + done.stderr)[-20_000:]}


def main() -> None:
    messages = [{"role": "user", "content": sys.stdin.read()}]
    while (answer := ask(messages)).get("tool_calls"):
        messages += [answer, *map(run, answer["tool_calls"])]


if __name__ == "__main__":
    main()
