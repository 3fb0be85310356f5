"""Who served a call: provider, model and geography, from model ids, ARNs and URLs."""

import re
from functools import lru_cache
from urllib.parse import unquote, urlsplit

import msgspec

from ..prices.rules import cache_rule
from ..schema import Request

# Gateways' and tracers' names for a provider, where they differ from ours.
PROVIDER_NAMES = {
    "aws": "bedrock",
    "aws.bedrock": "bedrock",
    "amazon-bedrock": "bedrock",
    "bedrock_converse": "bedrock",
    "bedrock_mantle": "bedrock",
    "litellm_proxy": "",
    "azure_ai": "azure",
    "azure_text": "azure",
    "azure.ai.openai": "azure",
    "gemini": "google",
    "vertex": "google",
    "vertex_ai": "google",
    "vertex_ai_beta": "google",
    "gcp.gemini": "google",
    "gcp.vertex_ai": "google",
    "text-completion-openai": "openai",
}
PROVIDERS = {"anthropic", "azure", "bedrock", "deepseek", "google", "openai", "openrouter"}
HOSTS = {
    "anthropic.com": "anthropic",
    "azure.com": "azure",
    "cerebras.ai": "cerebras",
    "deepseek.com": "deepseek",
    "fireworks.ai": "fireworks",
    "googleapis.com": "google",
    "groq.com": "groq",
    "mistral.ai": "mistral",
    "openai.com": "openai",
    "openrouter.ai": "openrouter",
    "together.xyz": "together",
    "x.ai": "x-ai",
}
MAKER = re.compile(
    r"(?P<anthropic>claude)|(?P<google>gemini)|(?P<deepseek>deepseek)|(?P<openai>gpt|chatgpt|o\d)"
)
TIERS = {"default": "standard", "auto": "standard", "on_demand": "standard"}

ARN = re.compile(r"arn:aws[\w-]*:bedrock:([\w-]*):\d*:([\w-]+)/(.+)")
BEDROCK_ID = re.compile(
    r"(?:(us|eu|apac|jp|au|ca|in|us-gov|global)\.)?(?:[a-z]+|ai21)\.([a-z].*?)(?:-v?\d+:\w[\w:]*)?"
)
BEDROCK_HOST = re.compile(r"bedrock-[\w-]+\.([a-z]+(?:-[a-z]+)+-\d)\.")


class Served(msgspec.Struct, frozen=True):
    provider: str | None
    model: str | None = None
    geo: str | None = None
    # The model as logged, if that differs.
    model_id: str | None = None
    # Such models fill their cache without reporting or charging writes.
    writes_for_free: bool = False


def name_model(
    row: Request, logged: str | None, provider: str | None = None, default: str | None = None
) -> None:
    """Set a row's provider and model, once its counts are in.

    `provider` is what the log states. `default` is for when neither that nor the model tells.
    """
    known = served(logged, provider, default)
    row.provider = known.provider
    row.model = known.model
    if known.model_id:
        row.model_id = known.model_id
    if known.geo:
        row.geo = known.geo
    if known.writes_for_free and row.cache_write_tokens is None:
        row.cache_write_tokens = None if row.cache_read_tokens is None else 0


@lru_cache(maxsize=4096)
def served(logged: str | None, provider: str | None, default: str | None) -> Served:
    provider = provider_name(provider or "") or None
    if not logged:
        return Served(provider or default)
    name, geo = logged.strip(), None
    if arn := ARN.search(name):
        if arn[2] not in ("inference-profile", "foundation-model"):
            return Served("bedrock", arn[0])
        name = arn[3]
    route, _, name = name.lower().removesuffix("[1m]").rpartition("/")
    if provider is None and (gateway_prefix := provider_name(route.split("/")[0])) in PROVIDERS:
        provider = gateway_prefix
    if bedrock_id := BEDROCK_ID.fullmatch(name):
        # Only Bedrock knows such an id, whichever API a gateway spoke to it.
        provider, geo = "bedrock", bedrock_id[1]
        name = re.sub(r"(-.+)-v1$", r"\1", bedrock_id[2])
    elif "@" in name:
        provider, name = provider or "google", name.replace("@", "-")
    if provider is None and default != "bedrock" and (maker := MAKER.match(name)):
        provider = maker.lastgroup
    model_id = None if name == logged else logged
    return Served(provider or default, name, geo, model_id, writes_for_free(name))


def provider_name(logged: str) -> str:
    name = logged.strip().lower()
    return PROVIDER_NAMES.get(name, name)


def writes_for_free(model: str) -> bool:
    is_automatic = cache_rule(None, model).mechanism in ("automatic", "none")
    return is_automatic or model.startswith(("deepseek", "gemini", "grok", "gpt-oss"))


def is_opaque(model: str | None) -> bool:
    """Tell whether a model id is an ARN that does not name its model."""
    return bool(model) and (served(model, None, None).model or "").startswith("arn:")


@lru_cache(maxsize=64)
def tier_name(logged: str) -> str:
    tier = logged.lower().removeprefix("on_demand_")
    return TIERS.get(tier, tier)


class Endpoint(msgspec.Struct, frozen=True):
    """What a URL says. Its user name, password and query are dropped: they may hold a key."""

    provider: str | None = None
    model: str | None = None
    region: str | None = None
    deployment: str | None = None
    host: str | None = None


@lru_cache(maxsize=4096)
def endpoint(url: str) -> Endpoint:
    try:
        parts = urlsplit(url)
        host = parts.hostname or ""
    except ValueError:
        return Endpoint()
    in_path = re.search(r"/model/(.+)/(?:converse|invoke)|/models/([^/:]+)", parts.path)
    model = unquote(in_path[1] or in_path[2]) if in_path else None
    if bedrock := BEDROCK_HOST.search(host):
        return Endpoint("bedrock", model, bedrock[1], None, host)
    provider = HOSTS.get(".".join(host.split(".")[-2:]))
    region = re.search(r"/locations/([\w-]+)", parts.path)
    named = re.search(r"/deployments/([\w.-]+)", parts.path)
    deployment = named and f"{host.split('.')[0]}/{named[1]}"
    return Endpoint(provider, model, region and region[1], deployment, host or None)
