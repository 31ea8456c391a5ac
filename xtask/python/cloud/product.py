"""Runs the binary with an empty home, and no environment but what a test gives it."""

import subprocess
from dataclasses import dataclass, field
from pathlib import Path

Argument = str | Path | int
PATIENCE_SECONDS = 120


@dataclass
class Product:
    binary: Path
    folder: Path
    environment: dict[str, str]
    # No run may print one of these, whatever else its test is about.
    secrets: set[str] = field(default_factory=set)

    def start(self, *arguments: Argument) -> subprocess.Popen[bytes]:
        command, pipe = [str(word) for word in (self.binary, *arguments)], subprocess.PIPE
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, stdin=pipe, stdout=pipe, stderr=pipe)

    def attempt(self, *arguments: Argument, code: int, stdin: bytes = b"") -> tuple[bytes, str]:
        """Returns what went to standard output, and the messages."""
        with self.start(*arguments) as process:
            try:
                output, messages = process.communicate(stdin, PATIENCE_SECONDS)
            finally:
                process.kill()
        assert process.returncode == code, messages.decode()
        assert not [secret for secret in self.secrets if secret.encode() in output + messages], messages.decode()
        return output, messages.decode()

    def run(self, *arguments: Argument, stdin: bytes = b"") -> bytes:
        return self.attempt(*arguments, code=0, stdin=stdin)[0]

    def tell(self, *arguments: Argument, code: int = 0) -> str:
        """Returns all that it printed."""
        output, messages = self.attempt(*arguments, code=code)
        return output.decode(errors="replace") + messages

    def fail(self, *arguments: Argument, code: int = 1) -> str:
        """Returns the messages."""
        return self.attempt(*arguments, code=code)[1]

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def unset(self, *names: str) -> None:
        for name in names:
            del self.environment[name]
