"""The Parquet schema, declared once.

Ingesters fill these structs. The Arrow schema, the SQL comments and the data dictionary all derive
from their annotations.
"""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Annotated, NamedTuple, get_type_hints

import msgspec

if TYPE_CHECKING:
    import pyarrow as pa

# The flag of counts that replace higher ones, as when a compaction takes over a stream's input.
RESTATED = "the stream ended with less input than it began with"
# How the id of a record that has none of its own begins.
DERIVED_ID = "derived-"


class PriceKey(NamedTuple):
    """What a request's rates depend on, besides its time and length."""

    provider: str | None
    model: str | None
    geo: str | None
    tier: str | None


@dataclass(frozen=True)
class Column:
    """A column's DuckDB type and meaning."""

    sql_type: str
    description: str


def text(description: str) -> Column:
    return Column("varchar", description)


def count(description: str) -> Column:
    return Column("bigint", description)


def number(description: str) -> Column:
    return Column("double", description)


def digest(description: str) -> Column:
    return Column("ubigint", description)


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
        bool | None, Column("boolean", "Claude Code's attribution header is part of the prompt.")
    ] = None
    version: Annotated[
        int | None, count("How the hashes were made. Versions are never compared. Null means 1.")
    ] = None


class Request(msgspec.Struct, gc=False):
    """One billed model call. None means that the log did not say, which is not zero."""

    request_id: Annotated[
        str | None,
        text("Unique: the id as logged, with a suffix for an extra iteration, or a derived one."),
    ] = None
    # Microseconds since 1970 in Python.
    started_at: Annotated[
        int | None, Column("timestamp", "Start of the request in UTC. Null if the log has no time.")
    ] = None
    provider: Annotated[str | None, text("Who bills the call: anthropic, bedrock, openai, ...")] = (
        None
    )
    model: Annotated[
        str | None, text("The serving model, without gateway, vendor or region prefixes.")
    ] = None
    prompt_tokens: Annotated[int, count("All input: uncached + read + written.")] = 0
    uncached_tokens: Annotated[int, count("Input billed at the plain rate.")] = 0
    cache_read_tokens: Annotated[
        int | None, count("Input read from the cache. Null if the log does not say.")
    ] = None
    cache_write_tokens: Annotated[
        int | None, count("Input written to the cache. Null if the log does not say.")
    ] = None
    output_tokens: Annotated[
        int | None, count("Output, reasoning included. Null if the stream was cut.")
    ] = None
    write_5m_tokens: Annotated[int | None, count("Part of the writes kept for 5 minutes.")] = None
    write_1h_tokens: Annotated[int | None, count("Part of the writes kept for 1 hour.")] = None
    write_30m_tokens: Annotated[int | None, count("Part of the writes kept for 30 minutes.")] = None
    write_12h_tokens: Annotated[int | None, count("Part of the writes kept for 12 hours.")] = None
    marker_ttl_seconds: Annotated[
        int | None, count("The TTL that the request's last cache marker or option asked for.")
    ] = None
    context_tokens: Annotated[
        int | None, count("Size of the last pass, where the counts add up several model passes.")
    ] = None
    audio_input_tokens: Annotated[int | None, count("Part of the input that is audio.")] = None
    audio_output_tokens: Annotated[int | None, count("Part of the output that is audio.")] = None
    web_searches: Annotated[int | None, count("Billed server-side web searches.")] = None
    workload: Annotated[str | None, text("The application that made the call.")] = None
    session_id: Annotated[str | None, text("The conversation that the call is a turn of.")] = None
    agent_id: Annotated[
        str | None, text("The subagent or side call, which has a prompt of its own in the session.")
    ] = None
    account: Annotated[str | None, text("Account or workspace. Caches stay within one.")] = None
    deployment: Annotated[str | None, text("The deployment that a gateway chose.")] = None
    region: Annotated[str | None, text("The region that served the call, else the one called.")] = (
        None
    )
    geo: Annotated[
        str | None, text("Priced geography: a Bedrock profile's prefix or Claude's inference_geo.")
    ] = None
    model_id: Annotated[str | None, text("The model as logged, where that differs from model.")] = (
        None
    )
    tier: Annotated[
        str | None, text("Service tier served: standard, batch, flex, priority, fast, ...")
    ] = None
    user: Annotated[str | None, text("The end user or caller.")] = None
    team: Annotated[str | None, text("The team that the call is charged to.")] = None
    tags: Annotated[str | None, text("The caller's tags, as a JSON object.")] = None
    latency_ms: Annotated[float | None, number("Time from the start to the last token.")] = None
    ttft_ms: Annotated[float | None, number("Time from the start to the first token.")] = None
    logged_usd: Annotated[float | None, number("The cost that the log itself states.")] = None
    prefix_id: Annotated[
        str | None, text("The caller's name for the prefix: prefix_id or prompt_cache_key.")
    ] = None
    prefix_tokens: Annotated[int | None, count("The prefix's size, as the caller logged it.")] = (
        None
    )
    miss_reason: Annotated[str | None, text("The provider's own reason for a miss.")] = None
    missed_tokens: Annotated[int | None, count("The provider's estimate of tokens missed.")] = None
    is_after_compaction: Annotated[
        bool | None, Column("boolean", "True for the first call after its history was compacted.")
    ] = None
    client_version: Annotated[str | None, text("Version of the coding agent.")] = None
    flag: Annotated[
        str | None, text("What was doubtful in the record, and how it was read. Usually null.")
    ] = None
    format: Annotated[str | None, text("The log format that the record was read as.")] = None
    layer: Annotated[
        str | None, text("Who logged the call: application, agent, gateway, provider or trace.")
    ] = None
    is_replay: Annotated[
        bool | None, Column("boolean", "True if seen only as a copy in a fork or a side file.")
    ] = None
    source: Annotated[str | None, text("The log file.")] = None
    line: Annotated[int | None, count("Line in that file on which the record starts, from 1.")] = (
        None
    )
    upstream: Annotated[
        str | None, text("Who served the call behind an aggregator such as OpenRouter.")
    ] = None
    gateway: Annotated[str | None, text("The gateway that the call went through.")] = None
    preceded_by: Annotated[
        str | None,
        text("What the log shows since the turn before, such as person or skill, with commas."),
    ] = None
    markers_sent: Annotated[
        int | None, count("Cache markers in the request. Null if the log does not show them.")
    ] = None
    doubtful_tokens: Annotated[
        int | None, count("Tokens whose reading the record itself puts in doubt. flag says why.")
    ] = None
    image_input_tokens: Annotated[int | None, count("Part of the input that is images.")] = None
    image_output_tokens: Annotated[int | None, count("Part of the output that is images.")] = None
    cached_audio_tokens: Annotated[int | None, count("Part of the reads that is audio.")] = None
    cached_image_tokens: Annotated[int | None, count("Part of the reads that is images.")] = None
    mapping: Annotated[
        str | None, text("Hash of the mapping that the record was read with. Null for none.")
    ] = None
    is_combined: Annotated[
        bool | None, Column("boolean", "True if other logs added values that source lacks.")
    ] = None
    prompt: Annotated[
        Prompt | None, Column("struct", "Hashes and sizes of the prompt's blocks.")
    ] = None


class Reject(msgspec.Struct, gc=False):
    """One record that could not be read."""

    source: Annotated[str, text("The log file.")]
    line: Annotated[int, count("Line on which the record starts, from 1. 0 for the whole file.")]
    reason: Annotated[str, text("What is wrong with the record. Never quotes its text.")]


@cache
def columns(row_type: type[msgspec.Struct]) -> dict[str, Column]:
    """Return the columns of `Request`, `Prompt` or `Reject`, by name and in order."""
    hints = get_type_hints(row_type, include_extras=True)
    return {name: hints[name].__metadata__[0] for name in row_type.__struct_fields__}


def sql_type(column: Column) -> str:
    """Return a column's type as DuckDB spells it."""
    if column.sql_type != "struct":
        return column.sql_type
    fields = ", ".join(f"{name} {part.sql_type}" for name, part in columns(Prompt).items())
    return f"struct({fields})"


@cache
def arrow_schema(row_type: type[msgspec.Struct]) -> "pa.Schema":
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
