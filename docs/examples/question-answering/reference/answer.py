import json
import os
import sys
from urllib.request import Request, urlopen

message = {"role": "user", "content": sys.stdin.read()}
body = {"model": "claude-haiku-4-5", "max_tokens": 100, "system": "Answer in a few words.", "messages": [message]}
url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
with urlopen(Request(url, json.dumps(body).encode(), {"anthropic-version": "2023-06-01"})) as reply:
    print(json.load(reply)["content"][0]["text"])
