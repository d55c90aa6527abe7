"""The headers and query values that authenticate an outbound request."""

from dataclasses import dataclass, field

from builder.lib.redaction import redact


@dataclass(frozen=True)
class Credential:
    """What proves to a server who is calling."""

    headers: dict[str, str] = field(default_factory=dict, repr=False)
    query: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def secrets(self) -> list[str]:
        return [*self.headers.values(), *self.query.values()]

    def redact(self, text: str) -> str:
        """The text, with each of this credential's secrets hidden."""
        for secret in self.secrets:
            text = redact(text, secret)
        return text
