"""Seeded traffic of the common shapes, with its breakpoints in the right places."""

from datetime import UTC, datetime
from itertools import count
from random import Random

from tests.simulation.calls import DAY, HOUR, SONNET, Block, Call, Mark

# A Wednesday, 30 days before the end of the year.
START = datetime(2026, 12, 2, tzinfo=UTC).timestamp()


class Application:
    """One workload: a head of tools and a system prompt, and the calls that are made with it.

    Sizes and pauses are (least, most) pairs.
    """

    def __init__(self, workload, model=SONNET, *, head_tokens=6000, tools=4, ttl=None, seed=0):
        self.workload = workload
        self.model = model
        self.ttl = ttl or model.default_ttl
        self.random = Random(f"{workload} {seed}")
        self.numbers = count(1)
        self.call_numbers = count(1)
        self.head = self.new_head(head_tokens, tools)

    def new_head(self, tokens, tools):
        most = tokens // (3 * tools or 1)
        blocks = [self.block("tool", (most // 2, most)) for _ in range(tools)]
        rest = tokens - sum(block.tokens for block in blocks)
        return (*blocks, self.block("system", (rest, rest)))

    def block(self, kind, size):
        return Block(kind, self.new_name(), self.random.randint(*size))

    def new_name(self):
        return f"{self.workload}-{next(self.numbers)}"

    def call(self, at, blocks, marked, ttl=None, **fields):
        return Call(
            id=f"{self.workload}-{next(self.call_numbers):05}",
            at=round(at, 3),
            workload=self.workload,
            model=self.model,
            blocks=tuple(blocks),
            marks=tuple(Mark(blocks, ttl or self.ttl) for blocks in marked),
            output_tokens=self.random.randint(40, 400),
            **fields,
        )

    def arrivals(self, number, pause, start=START + 9 * HOUR):
        """Return start times, each a random pause after the one before."""
        times = [start]
        while len(times) < number:
            times.append(times[-1] + self.random.uniform(*pause))
        return times

    def office_hours(self, per_day, days=30, weekend_share=0.5):
        """Return start times between 08:00 and 18:00 UTC, fewer at weekends."""
        times = []
        for midnight in range(int(START), int(START) + days * DAY, DAY):
            is_weekend = datetime.fromtimestamp(midnight, UTC).weekday() >= 5
            number = per_day * (weekend_share if is_weekend else 1) * self.random.uniform(0.8, 1.2)
            times += [midnight + self.random.uniform(8, 18) * HOUR for _ in range(round(number))]
        return sorted(times)

    def pause(self, usual, breaks):
        """Return a usual pause or, for a share of turns, a break: `breaks` is (share, pause)."""
        share, long = breaks
        return self.random.uniform(*(long if self.random.random() < share else usual))

    def conversation(self, times, opening, step, head=None, **fields):
        """Return a session whose prompt grows by `step()` each turn. Head and end are marked."""
        head = head or self.head
        fields.setdefault("session", self.new_name())
        blocks, calls = [*head, self.block("user", opening)], []
        for turn, at in enumerate(times):
            calls.append(self.call(at, blocks, (len(head), len(blocks)), turn=turn, **fields))
            blocks += step()
        return calls

    def sessions(self, starts, turns, pause, breaks, opening, step, **fields):
        calls = []
        for start in starts:
            times = [start]
            for _ in range(self.random.randint(*turns) - 1):
                times.append(times[-1] + self.pause(pause, breaks))
            calls += self.conversation(times, opening, step, **fields)
        return calls

    def chat(
        self,
        starts,
        turns=(4, 9),
        pause=(15, 120),
        breaks=(0, None),
        opening=(200, 900),
        message=(30, 300),
    ):
        """People talking to an assistant."""

        def step():
            return [self.block("assistant", (150, 700)), self.block("user", message)]

        return self.sessions(starts, turns, pause, breaks, opening, step)

    def agent(self, starts, turns=(8, 16), breaks=(0, None), result=(200, 1500), **fields):
        """An agent that calls tools, sometimes several at once, seconds apart."""

        def step():
            uses = [self.block("tool_use", (40, 160)) for _ in range(self.random.choice((1, 1, 3)))]
            results = [Block("tool_result", use.name, self.random.randint(*result)) for use in uses]
            return [self.block("assistant", (20, 200)), *uses, *results]

        return self.sessions(starts, turns, (8, 40), breaks, (200, 900), step, **fields)

    def questions(self, times, prefix, size, marked):
        """Return one-off questions after a fixed prefix."""
        return [
            self.call(at, [*prefix, self.block("user", size)], marked, prefix=prefix[-1].name)
            for at in times
        ]

    def batch(self, times, question=(100, 600)):
        """A job that sends the head with a new question each time."""
        return self.questions(times, self.head, question, [len(self.head)])

    def documents(self, starts, size=(5000, 12000), asked=(2, 6), pause=(20, 120)):
        """Each document follows the head, and is asked about a few times."""
        calls = []
        for start in starts:
            prefix = [*self.head, self.block("user", size)]
            times = self.arrivals(self.random.randint(*asked), pause, start)
            calls += self.questions(times, prefix, (30, 200), [len(self.head), len(prefix)])
        return calls

    def fan_out(self, starts, size=(8000, 16000), width=8):
        """A first call about a new document, then the other `width - 1` all at once."""
        calls = []
        for start in starts:
            prefix = [*self.head, self.block("user", size)]
            times = [start, *self.arrivals(width - 1, (0.002, 0.01), start + 10)]
            calls += self.questions(times, prefix, (100, 600), [len(self.head), len(prefix)])
        return calls
