"""One response to one row, whichever API it came from."""

from ...schema import Request
from ..counts import first_known
from ..faults import Skipped
from ..ids import MIN_RANDOM_LENGTH, says_nothing
from ..models import is_opaque, name_model
from .claude import claude_counts, note_miss, provider_of
from .converse import converse_counts, describe_call, routed_model
from .gemini import gemini_counts
from .home_made import home_made_counts, sdk_counts
from .openai import describe_response, inclusive_counts
from .payloads import Response, Usage

# The provider that an API implies, where nothing else names one.
PROVIDERS = {
    "claude": "anthropic",
    "converse": "bedrock",
    "gemini": "google",
    "openai_chat": "openai",
    "openai_responses": "openai",
}


def response_row(response: Response, model: str | None, provider: str | None) -> Request:
    """Read a response that has usage. `model` and `provider` are what its surroundings say."""
    usage = response.usage
    request_id = response.id
    if model or response.trace:
        provider = provider or ("bedrock" if is_opaque(model) else None)
        model = serving_model(response, model)
    else:
        model = response.model
    if usage is None:
        assert response.gemini_usage is not None
        row = gemini_counts(response.gemini_usage)
        row.format = "gemini"
        request_id, model = response.response_id or request_id, response.model_version or model
    else:
        row = usage_row(usage, model)
    if response.object and row.format == "claude":
        # Without its details, a Responses usage has only names that Claude's has too.
        row.format = "openai_responses"
    api = row.format or ""
    if api == "claude":
        provider = provider or provider_of(request_id)
        if response.diagnostics:
            note_miss(row, response.diagnostics)
    elif api != "converse":
        if response.object == "list":
            raise Skipped("not a text generation call")
        describe_response(row, response)
        if is_routed(response):
            provider, row.deployment = provider or "openrouter", response.provider
    if response.metrics or response.invocation or response.converse_tier:
        describe_call(row, response)
    if response.boto:
        request_id, provider = response.boto.request_id or request_id, provider or "bedrock"
    if request_id and (len(request_id) >= MIN_RANDOM_LENGTH or is_call_id(request_id)):
        row.request_id = request_id
    name_model(row, model, provider, PROVIDERS.get(api))
    return row


def is_call_id(short_id: str) -> bool:
    # A number is the key of a row in some table, and another table has the same ones.
    return not (says_nothing(short_id) or short_id.isdigit())


def is_routed(response: Response) -> bool:
    """Tell whether a response is OpenRouter's, whose `provider` is the vendor behind it."""
    return response.id is not None and response.id.startswith("gen-")


def serving_model(response: Response, asked: str | None) -> str | None:
    """Choose between the model that was asked for and the one that the response names."""
    named = response.model
    if response.trace:
        return routed_model(response.trace) or named or asked
    if not named or not asked:
        return named or asked
    # On Bedrock only the id that was asked for has the geography, which changes the price.
    is_profile = not is_opaque(asked) and f".{named}" in asked
    return asked if is_profile else named


def usage_row(usage: Usage, model: str | None) -> Request:
    """Start a row from a usage object, whose shape says whether its input holds the cache."""
    if (
        usage.uncached_tokens is not None
        or usage.cache_read_tokens is not None
        or usage.cache_write_tokens is not None
        or usage.cache_creation_tokens
        or usage.write_5m_tokens
        or usage.write_1h_tokens
    ):
        return home_made_counts(usage)
    if usage.prompt_tokens is not None:
        output = first_known(usage.completion_tokens, usage.output_tokens)
        row = inclusive_counts(usage, usage.prompt_tokens, output)
        row.format = "openai_chat"
    elif usage.converse_input is not None:
        if usage.sdk_details or usage.sdk_read is not None:
            return sdk_counts(usage, usage.converse_input, model)
        row = converse_counts(usage, usage.converse_input, model)
        row.format = "converse"
    elif usage.input_tokens is not None and (
        usage.input_tokens_details
        or usage.input_token_details
        or usage.cached_tokens is not None
        or usage.cached_input_tokens is not None
    ):
        row = inclusive_counts(usage, usage.input_tokens, usage.output_tokens)
        row.format = "openai_responses"
    else:
        row = claude_counts(usage)
        row.format = "claude"
    return row
