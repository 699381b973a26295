"""The parts of a card's claim that a kind of run supplies."""

from dataclasses import dataclass, field

from callproof._model.settings import Judge


@dataclass(frozen=True)
class Metric:
    type: str
    name: str
    value: float  # a rate from 0 to 1
    details: dict[str, object] = field(default_factory=dict)  # the counts and interval behind it

    @property
    def stated_interval(self) -> tuple[float, float] | None:
        match self.details.get("interval"):
            case [int() | float() as low, int() | float() as high] if 0 <= low <= high <= 1:
                return low, high
        return None


@dataclass(frozen=True, kw_only=True)
class ClaimedJudge(Judge):
    mcp_servers: list[str] = field(default_factory=list)
