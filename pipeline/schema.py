"""The Parquet schema. The Arrow schema, the SQL comments and the data dictionary derive from it."""

from functools import cache, partial
from typing import TYPE_CHECKING, Annotated, NamedTuple

import msgspec

if TYPE_CHECKING:
    import pyarrow as pa

# The flag of counts that replace higher ones, as when a compaction takes over a stream's input.
RESTATED = "the stream ended with less input than it began with"
# How the id of a record that has none of its own begins.
DERIVED_ID = "derived-"
# The layers, from the one that knows best what was billed.
PROVIDER_FIRST = ("provider", "gateway", "application", "agent", "trace")
# These add up only if they come from one record.
INPUT_COUNTS = (
    *("prompt_tokens", "uncached_tokens", "cache_read_tokens", "cache_write_tokens"),
    *(f"write_{ttl}_tokens" for ttl in ("1h", "5m", "12h", "30m")),
    *("context_tokens", "doubtful_tokens", "flag"),
)


class PriceKey(NamedTuple):
    """What a request's rates depend on, besides its time and length."""

    provider: str | None
    model: str | None
    geo: str | None
    tier: str | None


class Column(NamedTuple):
    """A column's DuckDB type and meaning."""

    sql_type: str
    description: str


text = partial(Column, "varchar")
count = partial(Column, "bigint")
number = partial(Column, "double")
digest = partial(Column, "ubigint")
boolean = partial(Column, "boolean")


class Prompt(msgspec.Struct, gc=False):
    """What is kept of a prompt: hashes and sizes, never text.

    The head is the tools and the system prompt. Past it, a block's hash is `head_hash` XOR
    `settings_hash` XOR a chain over the messages alone, so that SQL can recognise a conversation
    whose head changed.
    """

    block_hashes: Annotated[list[int], Column("ubigint[]", "Hash of the prompt up to each block.")]
    block_tokens: Annotated[list[int], Column("integer[]", "Tokens up to the end of each block.")]
    marks: Annotated[
        list[int], Column("integer[]", "Blocks, from 1, at whose end a cache entry was asked for.")
    ] = []
    mark_ttls: Annotated[list[int], Column("integer[]", "TTL of each mark, in seconds.")] = []
    head_blocks: Annotated[int, count("How many blocks are tools or system prompt.")] = 0
    head_hash: Annotated[
        int | None, digest("Hash of the head. Null where the log gave hashes and no body.")
    ] = None
    tools_hash: Annotated[int | None, digest("Hash of the tools alone.")] = None
    settings_hash: Annotated[
        int | None, digest("Hash of the settings that invalidate cached messages.")
    ] = None
    times_masked_hash: Annotated[int | None, digest("The head, dates and times masked.")] = None
    ids_masked_hash: Annotated[int | None, digest("The head, times and random ids masked.")] = None
    tools_sorted_hash: Annotated[int | None, digest("The head, tools sorted by name.")] = None
    keys_sorted_hash: Annotated[int | None, digest("The head, JSON keys sorted.")] = None
    stable_hash: Annotated[int | None, digest("The head, masked and sorted in every way.")] = None
    last_opening_hash: Annotated[
        int | None,
        digest("Hash of the prompt up to 512 bytes into its last block, if that is longer."),
    ] = None
    has_nonce: Annotated[
        bool | None, boolean("Claude Code's attribution header is part of the prompt.")
    ] = None
    version: Annotated[
        int | None, count("How the hashes were made. Versions are never compared. Null means 1.")
    ] = None


class Request:
    """One billed model call. Null means that the log did not say, which is not zero."""

    request_id = text(
        "Unique: the id as logged, with a suffix for an extra iteration, or a derived one."
    )
    started_at = Column("timestamp", "Start of the request in UTC. Null if the log has no time.")
    provider = text("Who bills the call: anthropic, bedrock, openai, ...")
    model = text("The serving model, without gateway, vendor or region prefixes.")
    prompt_tokens = count("All input: uncached + read + written.")
    uncached_tokens = count("Input billed at the plain rate.")
    cache_read_tokens = count("Input read from the cache. Null if the log does not say.")
    cache_write_tokens = count("Input written to the cache. Null if the log does not say.")
    output_tokens = count("Output, reasoning included. Null if the stream was cut.")
    write_5m_tokens = count("Part of the writes kept for 5 minutes.")
    write_1h_tokens = count("Part of the writes kept for 1 hour.")
    write_30m_tokens = count("Part of the writes kept for 30 minutes.")
    write_12h_tokens = count("Part of the writes kept for 12 hours.")
    marker_ttl_seconds = count("The TTL that the request's last cache marker or option asked for.")
    context_tokens = count("Size of the last pass, where the counts add up several model passes.")
    audio_input_tokens = count("Part of the input that is audio.")
    audio_output_tokens = count("Part of the output that is audio.")
    web_searches = count("Billed server-side web searches.")
    workload = text("The application that made the call.")
    session_id = text("The conversation that the call is a turn of.")
    agent_id = text("The subagent or side call, which has a prompt of its own in the session.")
    account = text("Account or workspace. Caches stay within one.")
    deployment = text("The deployment that a gateway chose.")
    region = text("The region that served the call, else the one called.")
    geo = text("Priced geography: a Bedrock profile's prefix or Claude's inference_geo.")
    model_id = text("The model as logged, where that differs from model.")
    tier = text("Service tier served: standard, batch, flex, priority, fast, ...")
    user = text("The end user or caller.")
    team = text("The team that the call is charged to.")
    tags = text("The caller's tags, as a JSON object.")
    latency_ms = number("Time from the start to the last token.")
    ttft_ms = number("Time from the start to the first token.")
    logged_usd = number("The cost that the log itself states.")
    prefix_id = text("The caller's name for the prefix: prefix_id or prompt_cache_key.")
    prefix_tokens = count("The prefix's size, as the caller logged it.")
    miss_reason = text("The provider's own reason for a miss.")
    missed_tokens = count("The provider's estimate of tokens missed.")
    is_after_compaction = boolean("True for the first call after its history was compacted.")
    client_version = text("Version of the coding agent.")
    flag = text("What was doubtful in the record, and how it was read. Usually null.")
    format = text("The log format that the record was read as.")
    layer = text("Who logged the call: application, agent, gateway, provider or trace.")
    is_replay = boolean("True if seen only as a copy in a fork or a side file.")
    source = text("The log file.")
    line = count("Line in that file on which the record starts, from 1.")
    upstream = text("Who served the call behind an aggregator such as OpenRouter.")
    gateway = text("The gateway that the call went through.")
    preceded_by = text(
        "What the log shows since the turn before, such as person or skill, with commas."
    )
    markers_sent = count("Cache markers in the request. Null if the log does not show them.")
    doubtful_tokens = count("Tokens whose reading the record itself puts in doubt. flag says why.")
    image_input_tokens = count("Part of the input that is images.")
    image_output_tokens = count("Part of the output that is images.")
    cached_audio_tokens = count("Part of the reads that is audio.")
    cached_image_tokens = count("Part of the reads that is images.")
    mapping = text("Hash of the mapping that the record was read with. Null for none.")
    is_combined = boolean("True if other logs added values that source lacks.")
    prompt = Column("struct", "Hashes and sizes of the prompt's blocks.")


class Reject:
    """One record that could not be read."""

    source = text("The log file.")
    line = count("Line on which the record starts, from 1. 0 for the whole file.")
    reason = text("What is wrong with the record. Never quotes its text.")


@cache
def columns(row_type: type) -> dict[str, Column]:
    """Return the columns of `Request`, `Prompt` or `Reject`, by name and in order."""
    if row_type is Prompt:
        return {name: hint.__metadata__[0] for name, hint in Prompt.__annotations__.items()}
    return {name: each for name, each in vars(row_type).items() if isinstance(each, Column)}


def sql_type(column: Column) -> str:
    """Return a column's type as DuckDB spells it."""
    if column.sql_type != "struct":
        return column.sql_type
    fields = ", ".join(f"{name} {part.sql_type}" for name, part in columns(Prompt).items())
    return f"struct({fields})"


@cache
def arrow_schema(row_type: type) -> "pa.Schema":
    """Return the Arrow schema of a row type, with each description as field metadata."""
    import pyarrow as pa

    types = {
        "varchar": pa.string(),
        "bigint": pa.int64(),
        "ubigint": pa.uint64(),
        "double": pa.float64(),
        "boolean": pa.bool_(),
        "timestamp": pa.timestamp("us"),
        "ubigint[]": pa.list_(pa.uint64()),
        "integer[]": pa.list_(pa.int32()),
    }
    return pa.schema(
        pa.field(
            name,
            pa.struct(arrow_schema(Prompt)) if name == "prompt" else types[column.sql_type],
            metadata={"description": column.description},
        )
        for name, column in columns(row_type).items()
    )
