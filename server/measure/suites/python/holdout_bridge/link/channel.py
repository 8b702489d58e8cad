"""Lines of JSON on one socket. Each thread has a conversation of its own, in which calls nest both ways."""

from __future__ import annotations

import json
from collections import deque
from os import _exit
from socket import socket
from threading import Condition, Lock, Thread, local
from typing import Any, Callable

MAX_LINE_BYTES = 256 << 20
DISCONNECTED = 70

# Bound now, since a test may patch the module.
to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
from_json = json.JSONDecoder().decode


class Channel:
    def __init__(self, connection: socket, side: int, serve: Callable[[], object]) -> None:
        self.connection = connection
        self.lines = connection.makefile("rb")
        self.side = side
        self.serve = serve
        self.thread = local()
        self.thread.conversation = 0
        self.inboxes: dict[int, deque[Any]] = {0: deque()}
        self.state = Lock()
        self.arrived = Condition(self.state)
        self.writing = Lock()
        self.reading = False

    def conversation(self) -> int:
        if not hasattr(self.thread, "conversation"):
            with self.state:
                self.thread.conversation = self.side * len(self.inboxes)
                self.inboxes[self.thread.conversation] = deque()
        return self.thread.conversation

    def send(self, message: object) -> None:
        line = to_json([self.conversation(), message]).encode() + b"\n"
        try:
            with self.writing:
                self.connection.sendall(line)
        except OSError:
            _exit(DISCONNECTED)

    def receive(self) -> Any:
        """Whichever thread is waiting reads for all of them."""
        inbox = self.inboxes[self.conversation()]
        while not inbox:
            with self.state:
                while self.reading and not inbox:
                    self.arrived.wait()
                if inbox:
                    break
                self.reading = True
            try:
                self.deliver()
            finally:
                with self.state:
                    self.reading = False
                    if len(self.inboxes) > 1:
                        self.arrived.notify_all()
        return inbox.popleft()

    def deliver(self) -> None:
        try:
            conversation, message = from_json(self.lines.readline(MAX_LINE_BYTES).decode())
            if conversation not in self.inboxes:
                self.inboxes[conversation] = deque()
                self.listen(conversation)
        except (OSError, ValueError, TypeError, RuntimeError):
            _exit(DISCONNECTED)
        self.inboxes[conversation].append(message)

    def listen(self, conversation: int | None = None) -> None:
        """Starts a thread that answers one of the other side's, or else only keeps reading."""

        def run() -> None:
            if conversation is not None:
                self.thread.conversation = conversation
            self.serve()

        Thread(target=run, daemon=True).start()
