"""What the simulator works on: models, prompts and calls.

Prices and rules are written out here, apart from the product's, so that each checks the other.
"""

from dataclasses import dataclass
from random import Random
from typing import NamedTuple

FIVE_MINUTES, HALF_HOUR, HOUR, TWELVE_HOURS, DAY = 300, 1800, 3600, 43200, 86400
WRITE_FACTORS = {FIVE_MINUTES: 1.25, HOUR: 2.0, HALF_HOUR: 1.25, TWELVE_HOURS: 2.5}
# Every prompt ends in a few tokens that open the answer and are never cached.
TRAILER_TOKENS = 3


class Model(NamedTuple):
    """A model at one provider. Prices are dollars per million tokens."""

    name: str
    provider: str
    mechanism: str  # marked, implicit or automatic
    min_tokens: int
    input_price: float
    read_price: float
    output_price: float
    # A cache that promises nothing: how often it finds a live entry, and the least and most
    # seconds for which it keeps one.
    hit_chance: float = 1
    lifetimes: tuple[float, float] | None = None

    @property
    def default_ttl(self):
        return FIVE_MINUTES if self.mechanism == "marked" else HALF_HOUR


SONNET = Model("claude-sonnet-5", "anthropic", "marked", 1024, 2, 0.2, 10)
OPUS = Model("claude-opus-5", "anthropic", "marked", 512, 5, 0.5, 25)
OPUS_5_5 = Model("claude-opus-5-5", "anthropic", "marked", 512, 4, 0.2, 20)
HAIKU = Model("claude-haiku-4-5", "anthropic", "marked", 4096, 1, 0.1, 5)
BEDROCK_SONNET = SONNET._replace(provider="bedrock")
BEDROCK_OPUS = OPUS._replace(provider="bedrock")
TERRA = Model("gpt-5.6-terra", "openai", "implicit", 1024, 2, 0.2, 12)
GPT_4_1 = Model("gpt-4.1", "openai", "automatic", 1024, 2, 0.5, 8)
GPT_5_4 = Model("gpt-5.4", "openai", "automatic", 1024, 2.5, 0.25, 15, 0.95, (240, 900))


class Block(NamedTuple):
    """One block of a prompt. Two blocks have the same bytes exactly when they are equal."""

    kind: str  # tool, system, user, assistant, tool_use or tool_result
    name: str
    tokens: int
    opening: str = ""  # Literal text at the start, such as a timestamp.
    opening_tokens: int = 0  # What the opening adds to `tokens`.
    has_reversed_keys: bool = False

    @property
    def is_head(self):
        return self.kind in ("tool", "system")


class Mark(NamedTuple):
    """A cache breakpoint after the first `blocks` blocks."""

    blocks: int
    ttl: float


@dataclass(frozen=True)
class Call:
    """A request as the application sends it."""

    id: str
    at: float  # Start, in seconds since 1970.
    workload: str
    model: Model
    blocks: tuple[Block, ...]
    marks: tuple[Mark, ...]
    output_tokens: int = 100
    team: str | None = None
    session: str | None = None
    agent: str | None = None
    turn: int = 0
    prefix: str | None = None  # The caller's name for a fixed prefix.
    deployment: str | None = None
    tool_choice: str = "auto"  # A setting whose change loses the cached messages.
    is_after_compaction: bool = False
    is_evicted: bool = False  # The provider has lost what this call would have read.
    are_marks_dropped: bool = False  # The body holds them, and a gateway takes them out.

    @property
    def head_blocks(self):
        return sum(block.is_head for block in self.blocks)

    @property
    def prompt_tokens(self):
        return self.tokens_in(len(self.blocks)) + TRAILER_TOKENS

    def tokens_in(self, blocks):
        return sum(block.tokens for block in self.blocks[:blocks])


def dice(call, purpose):
    """Return a generator that gives a call the same luck in every re-run."""
    return Random(f"{call.id} {purpose}")


@dataclass(frozen=True)
class Served:
    """A call and what the provider billed for it."""

    call: Call
    read: int
    writes: dict[float, int]  # Tokens by TTL.
    uncached: int

    @property
    def written(self):
        return sum(self.writes.values())

    @property
    def fresh(self):
        """Tokens that the model had to process."""
        return self.written + self.uncached

    @property
    def ttft(self):
        return round(0.4 + self.call.output_tokens % 7 * 0.05 + self.fresh / 60_000, 3)

    @property
    def latency(self):
        return round(self.ttft + self.call.output_tokens / 120, 3)

    @property
    def input_usd(self):
        model = self.call.model
        weighted = sum(tokens * WRITE_FACTORS[ttl] for ttl, tokens in self.writes.items())
        return ((self.uncached + weighted) * model.input_price + self.read * model.read_price) / 1e6

    @property
    def output_usd(self):
        return self.call.output_tokens * self.call.model.output_price / 1e6
