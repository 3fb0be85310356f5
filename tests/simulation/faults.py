"""Faults to plant in healthy traffic. Each takes calls and returns them, ids kept, gone wrong."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from uuid import UUID

from tests.simulation.calls import Block, Mark, dice

# The turn of each session at which a one-off fault strikes.
FAULTY_TURN = 3


def edited(call, index, **changes):
    blocks = list(call.blocks)
    blocks[index] = blocks[index]._replace(**changes)
    return replace(call, blocks=tuple(blocks))


def with_blocks(call, blocks):
    """Return a turn with another prompt, whose end is marked as before."""
    marks = (*call.marks[:-1], Mark(len(blocks), call.marks[-1].ttl))
    return replace(call, blocks=blocks, marks=marks)


def since(calls, at, plant):
    """A release brings the fault."""
    before = [call for call in calls if call.at < at]
    return before + plant([call for call in calls if call.at >= at])


def until(calls, at, plant):
    """A release ends the fault."""
    after = [call for call in calls if call.at >= at]
    return plant([call for call in calls if call.at < at]) + after


def from_faulty_turn(calls, change):
    return [change(call) if call.turn >= FAULTY_TURN else call for call in calls]


def timestamp(calls, clock="%Y-%m-%dT%H:%M:%SZ"):
    """The system prompt opens with the time."""
    return [
        edited(
            call,
            call.head_blocks - 1,
            opening=f"The time is {datetime.fromtimestamp(call.at, UTC):{clock}}. ",
        )
        for call in calls
    ]


def random_id(calls):
    """The system prompt opens with a trace id, whose size in tokens varies a little."""

    def traced(call):
        random, system = dice(call, "trace"), call.head_blocks - 1
        opening = f"Trace {UUID(int=random.getrandbits(128), version=4)}. "
        added = random.randint(0, 4)
        tokens = call.blocks[system].tokens + added
        return edited(call, system, opening=opening, opening_tokens=added, tokens=tokens)

    return [traced(call) for call in calls]


def tool_order(calls):
    """The tools come out of a hash map."""

    def shuffled(call):
        tools = [block for block in call.blocks if block.kind == "tool"]
        dice(call, "tools").shuffle(tools)
        return replace(call, blocks=(*tools, *call.blocks[len(tools) :]))

    return [shuffled(call) for call in calls]


def key_order(calls):
    """The keys of each tool's schema come in either order."""

    def reordered(call):
        random = dice(call, "keys")
        for index, block in enumerate(call.blocks):
            if block.kind == "tool":
                call = edited(call, index, has_reversed_keys=random.random() < 0.5)
        return call

    return [reordered(call) for call in calls]


def new_wording(call):
    """Return an edit that is the session's own and looks like neither a time nor an id."""
    words = dice(replace(call, id=call.session), "wording").choices(
        ["kindly", "briefly", "plainly", "warmly", "firmly", "calmly", "fully", "openly"], k=8
    )
    return f"Answer {', '.join(words)}. "


def tools_edited(calls):
    return from_faulty_turn(calls, lambda call: edited(call, 0, opening=new_wording(call)))


def system_edited(calls):
    return from_faulty_turn(
        calls, lambda call: edited(call, call.head_blocks - 1, opening=new_wording(call))
    )


def history_edited(calls):
    return from_faulty_turn(
        calls, lambda call: edited(call, call.head_blocks, opening=new_wording(call))
    )


def settings_changed(calls):
    return from_faulty_turn(calls, lambda call: replace(call, tool_choice="any"))


def model_switched(calls, model):
    return from_faulty_turn(calls, lambda call: replace(call, model=model))


def compacted(calls):
    """A summary, a third of its size, replaces the history up to the faulty turn."""
    firsts = {call.session: call for call in calls if call.turn == FAULTY_TURN}

    def summarised(call):
        first, head = firsts[call.session], call.head_blocks
        history_tokens = first.tokens_in(len(first.blocks)) - first.tokens_in(head)
        summary = Block("user", f"{call.session}-summary", history_tokens // 3)
        blocks = (*call.blocks[:head], summary, *call.blocks[len(first.blocks) :])
        return replace(with_blocks(call, blocks), is_after_compaction=call is first)

    return from_faulty_turn(calls, summarised)


def marked_after_tools(calls):
    """No fault: a further breakpoint keeps the tools when the system prompt changes."""
    return [
        replace(call, marks=(Mark(call.head_blocks - 1, call.marks[0].ttl), *call.marks))
        for call in calls
    ]


def not_enabled(calls):
    return [replace(call, marks=()) for call in calls]


def marks_dropped(calls):
    return [replace(call, are_marks_dropped=True) for call in calls]


def marked_after_question(calls):
    """The only breakpoint follows the part that varies."""
    return [replace(call, marks=(Mark(len(call.blocks), call.marks[-1].ttl),)) for call in calls]


def marked_at_head_only(calls):
    """The conversation has no breakpoint, so it is sent again in full every turn."""
    return [replace(call, marks=call.marks[:1]) for call in calls]


def sliding_window(calls, kept=7):
    """Only the last blocks of the history are sent."""

    def trimmed(call):
        head = call.head_blocks
        return with_blocks(call, (*call.blocks[:head], *call.blocks[head:][-kept:]))

    return [trimmed(call) for call in calls]


def in_pieces(block, pieces):
    sizes = [(block.tokens + piece) // pieces for piece in range(pieces)]
    return [Block("user", f"{block.name}-{piece}", size) for piece, size in enumerate(sizes)]


def many_blocks(calls, pieces=25):
    """Every later message of a person arrives as more pieces than the look-back covers."""

    def split(call):
        kept = call.head_blocks + 1
        later = (
            in_pieces(block, pieces) if block.kind == "user" else [block]
            for block in call.blocks[kept:]
        )
        return with_blocks(call, (*call.blocks[:kept], *chain.from_iterable(later)))

    return [split(call) for call in calls]


def beyond_lookback(calls, pieces=24):
    """At the faulty turn, the newest block arrives as more pieces than the look-back covers."""
    newest = {call.session: len(call.blocks) - 1 for call in calls if call.turn == FAULTY_TURN}

    def split(call):
        index = newest[call.session]
        parts = in_pieces(call.blocks[index], pieces)
        return with_blocks(call, (*call.blocks[:index], *parts, *call.blocks[index + 1 :]))

    return from_faulty_turn(calls, split)


def rerouted(calls, deployments=("east", "west", "north")):
    """A gateway picks a deployment at random."""
    return [replace(call, deployment=dice(call, "route").choice(deployments)) for call in calls]


def concurrent(calls):
    """A fan-out does not wait for its first call."""
    starts = {}
    for call in calls:
        starts.setdefault(call.prefix, []).append(call.at)
    return [
        replace(call, at=max(call.at, round(starts[call.prefix][1] - 0.005, 3))) for call in calls
    ]


def evicted_in_turn(calls, every=11):
    """Evictions at a steady rate, which a small sample measures as well as a large one."""
    return [replace(call, is_evicted=n % every == every // 2) for n, call in enumerate(calls)]


def evicted(calls, share=0.08):
    """The provider loses entries for no reason that a log shows."""
    return [replace(call, is_evicted=dice(call, "evict").random() < share) for call in calls]
