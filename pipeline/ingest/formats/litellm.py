"""LiteLLM's logging payloads and spend-log rows. The input count holds the cache, Claude's too."""

import re
from functools import lru_cache

import msgspec
from msgspec import Raw

from ...prompts import from_block_hashes
from ...schema import Request
from ..counts import Amount, Count, first_known, flag
from ..labels import safe_label, tags_json
from ..models import Endpoint, endpoint, name_model, tier_name
from ..reader import Reader, Skipped, Unreadable
from ..spellings import encode, from_cell, members, unquote
from ..times import Time, elapsed_ms, set_start
from .claude import claude_counts
from .openai import inclusive_counts
from .payloads import SIZE_OF_NULL, Part, Usage
from .wrappers import DEFAULT_BLOCK_SIZE, BlockSize

NO_GENERATION = re.compile(
    r"embed|image|moderation|transcri|speech|rerank|ocr|search|video|mcp|tool|file|vector|guardrail"
    r"|batch|fine_tun|count_tokens|(?:get|list|delete|cancel)_",
    re.IGNORECASE,
)
TRUE = {True, "True", "true", "TRUE", "t"}


class BlockHashes(Part):
    block_size: BlockSize = DEFAULT_BLOCK_SIZE
    hash_ids: list[int | str] | None = None


class SpendMetadata(Part):
    prefix_block_hashes: BlockHashes | None = None
    session_id: str | None = None
    prefix_id: str | None = None
    workload: str | None = None


class Metadata(Part):
    user_api_key_alias: str | None = None
    user_api_key_team_id: str | None = None
    user_api_key_team_alias: str | None = None
    user_api_key_user_id: str | None = None
    spend_logs_metadata: SpendMetadata | None = None
    usage_object: Usage | None = None
    additional_usage_values: Usage | None = None


class Answer(Part):
    model: str | None = None
    usage: Usage | None = None
    service_tier: str | None = None


class Entry(Part, kw_only=True):
    """What a payload and a spend-log row have, under either's names."""

    id: str | None = None
    request_id: str | None = None
    status: str | None = None
    start: Time = msgspec.field(name="startTime")
    end: Time | None = msgspec.field(default=None, name="endTime")
    first_token: Time | None = msgspec.field(default=None, name="completionStartTime")
    request_duration_ms: Amount | None = None
    model: str | None = None
    custom_llm_provider: str | None = None
    model_group: str | None = None
    model_id: str | None = None
    api_base: str | None = None
    cache_hit: bool | str | None = None
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    total_tokens: Count | None = None
    response_cost: Amount | None = None
    metadata: Metadata | str | None = None
    user: str | None = None
    end_user: str | None = None
    team_id: str | None = None
    session_id: str | None = None
    request_tags: Raw = Raw()
    messages: Raw = Raw()
    model_parameters: Raw = Raw()
    proxy_server_request: Raw = Raw()
    response: Answer | str | None = None


class Payload(Entry, kw_only=True):
    call_type: str | None
    spend: Amount | None = None


class SpendRow(Entry, kw_only=True):
    """An export of the spend log that leaves out `call_type`."""

    spend: Amount | None
    call_type: None = None


NO_METADATA = Metadata()


class LiteLLMReader(Reader):
    name = "litellm"
    layer = "gateway"
    shapes = (Payload, SpendRow)

    def read(self, entry: Payload | SpendRow) -> None:
        request_id = entry.id or entry.request_id
        if entry.cache_hit in TRUE or "_cache_hit" in (request_id or ""):
            raise Skipped("answered from the gateway's response cache")
        if not generates_text(entry.call_type):
            raise Skipped("not a text generation call")
        metadata = from_cell(entry.metadata, Metadata) or NO_METADATA
        answer = from_cell(entry.response, Answer)
        usage = metadata.usage_object or (answer and answer.usage)
        usage = usage or metadata.additional_usage_values or Usage()
        row = counts(entry, usage)
        if metadata is NO_METADATA and str(entry.metadata).startswith('{"'):
            flag(row, "metadata is cut short, as by a spreadsheet: its cache counts are lost")
        row.request_id = request_id
        where = endpoint(entry.api_base or "")
        name_model(row, entry.model, entry.custom_llm_provider or where.provider)
        if answer:
            use_answer(row, answer)
        note_times(row, entry)
        label(row, entry, metadata, where)
        row.logged_usd = entry.spend if entry.response_cost is None else entry.response_cost
        self.add(row)
        if body := request_body(entry):
            self.log.attach_body(row, body)
        hashes = metadata.spend_logs_metadata and metadata.spend_logs_metadata.prefix_block_hashes
        if row.prompt is None and hashes and hashes.hash_ids:
            row.prompt = from_block_hashes(hashes.hash_ids, hashes.block_size, row.prompt_tokens)


def counts(entry: Entry, usage: Usage) -> Request:
    prompt = entry.prompt_tokens or usage.prompt_tokens
    output = entry.completion_tokens
    if not output:
        output = first_known(usage.completion_tokens, usage.output_tokens, output)
    if entry.status == "failure" and not output:
        # The prompt count of a failure is the gateway's estimate: nothing was billed.
        raise Skipped("failed call")
    if prompt is None and usage.input_tokens is not None and not usage.input_tokens_details:
        # A pass-through call keeps Claude's own usage.
        return claude_counts(usage)
    prompt = prompt or usage.input_tokens or entry.prompt_tokens
    if prompt is None:
        raise Unreadable("the LiteLLM record has no prompt_tokens")
    if not prompt and not output:
        raise Skipped("gateway call without tokens")
    usage.total_tokens, usage.completion_tokens = entry.total_tokens or usage.total_tokens, output
    return inclusive_counts(usage, prompt, output)


def use_answer(row: Request, answer: Answer) -> None:
    if answer.service_tier:
        row.tier = row.tier or tier_name(answer.service_tier)
    # On Azure the model asked for is a deployment's name.
    if answer.model and (row.model is None or row.provider == "azure"):
        name_model(row, answer.model, row.provider)


def note_times(row: Request, entry: Entry) -> None:
    set_start(row, entry.start)
    row.latency_ms = elapsed_ms(row, entry.end) or entry.request_duration_ms
    # Where nothing was streamed, the first token is stamped with the end.
    if entry.first_token != entry.end:
        row.ttft_ms = elapsed_ms(row, entry.first_token)


def label(row: Request, entry: Entry, metadata: Metadata, where: Endpoint) -> None:
    own = metadata.spend_logs_metadata
    if workload := (own and own.workload) or metadata.user_api_key_alias or entry.model_group:
        row.workload = safe_label(workload)
    row.deployment = entry.model_id or where.deployment or where.host
    row.region = where.region
    if user := entry.end_user or entry.user or metadata.user_api_key_user_id:
        row.user = safe_label(user)
    if team := metadata.user_api_key_team_alias or metadata.user_api_key_team_id or entry.team_id:
        row.team = team
    if entry.request_tags:
        row.tags = read_tags(bytes(entry.request_tags))
    # `trace_id` is left out: unless the caller gave one, LiteLLM makes one up for each request.
    row.session_id = (own and own.session_id) or entry.session_id or None
    if own:
        row.prefix_id = own.prefix_id


@lru_cache(maxsize=256)
def generates_text(call_type: str | None) -> bool:
    return not NO_GENERATION.search(call_type or "")


@lru_cache(maxsize=4096)
def read_tags(logged: bytes) -> str | None:
    tags = msgspec.json.decode(unquote(logged) if logged.startswith(b'"') else logged)
    return tags_json(tags) if isinstance(tags, list | dict) else None


def request_body(entry: Entry) -> Raw | bytes | None:
    if len(entry.proxy_server_request) > SIZE_OF_NULL:
        return entry.proxy_server_request
    if len(entry.messages) > SIZE_OF_NULL:
        return encode(members(entry.model_parameters) | {"messages": entry.messages})
    return None
