"""How a run tells its caller what is happening."""

from typing import Any


class Listener:
    """Hears nothing by default. The CLI's subclass prints."""

    def event(self, name: str, /, **details: Any) -> None:
        """One of the events of docs/interface.md."""

    def choose_model(self, models: list[str]) -> str | None:
        """Ask a person, where there is one."""
        return None

    def agree(self, lines: list[str]) -> bool:
        """Show a person what is about to happen, where there is one, and ask."""
        return False

    def warn(self, message: str) -> None:
        self.event("warning", message=message)


class Recorder(Listener):
    """Passes everything on, and keeps the warnings for the run folder."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self.warnings: list[str] = []

    def event(self, name: str, /, **details: Any) -> None:
        if name == "warning":
            self.warnings.append(details["message"])
        self._listener.event(name, **details)

    def choose_model(self, models: list[str]) -> str | None:
        return self._listener.choose_model(models)

    def agree(self, lines: list[str]) -> bool:
        return self._listener.agree(lines)
