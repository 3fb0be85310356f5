"""Who served a call: provider, model and geography, from model ids, ARNs and URLs."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from ...prices.rules import cache_rule

# Each provider, with the other names that gateways and tracers have for it. The first word of a
# name such as `azure.ai.openai` or `anthropic.messages` is enough.
NAMES = {
    "anthropic": (),
    "azure": ("az",),
    "bedrock": ("aws", "amazon-bedrock", "amazon"),
    "deepseek": (),
    "fireworks": (),
    "google": ("gcp", "gemini", "vertex", "vertexai"),
    "mistral": ("mistralai",),
    "moonshotai": ("moonshot",),
    "openai": ("text-completion-openai",),
    "openrouter": (),
    "together": ("togetherai",),
    "x-ai": ("xai", "x"),
}
PROVIDERS = {name: provider for provider, names in NAMES.items() for name in (provider, *names)}
HOSTS = {
    "anthropic.com": "anthropic",
    "azure.com": "azure",
    "cerebras.ai": "cerebras",
    "deepseek.com": "deepseek",
    "fireworks.ai": "fireworks",
    "googleapis.com": "google",
    "groq.com": "groq",
    "mistral.ai": "mistral",
    "moonshot.ai": "moonshotai",
    "openai.com": "openai",
    "openrouter.ai": "openrouter",
    "together.xyz": "together",
    "x.ai": "x-ai",
}
MAKERS = {"claude": "anthropic", "gemini": "google", "deepseek": "deepseek", "grok": "x-ai"}
MAKERS |= {r"gpt|chatgpt|o\d": "openai"}
TIERS = dict.fromkeys(("default", "auto", "on_demand", "unspecified"), "standard")
TIERS |= {"provisioned_throughput": "provisioned"}

ARN = re.compile(r"arn:aws[\w-]*:bedrock:([\w-]*):\d*:([\w-]+)/(.+)")
BEDROCK_ID = re.compile(
    r"(?:(us|eu|apac|jp|au|ca|in|us-gov|global)\.)?(?:[a-z]+|ai21)\.([a-z].*?)(?:-v?\d+:\w[\w:]*)?"
)
BEDROCK_HOST = re.compile(r"bedrock-[\w-]+\.([a-z]+(?:-[a-z]+)+-\d)\.")


class Served(NamedTuple):
    provider: str | None
    model: str | None = None
    geo: str | None = None
    # The model as logged, if that differs.
    model_id: str | None = None


class Endpoint(NamedTuple):
    """What a URL says. Its user name, password and query are dropped: they may hold a key."""

    provider: str | None = None
    model: str | None = None
    region: str | None = None
    deployment: str | None = None
    host: str = ""


def describe(
    named: str | None,
    asked: str | None,
    stated: str | None,
    default: str | None,
    url: str | None,
    tier: str | None,
    geo: str | None,
) -> dict[str, str | bool | None]:
    """Return the columns that follow from what a record says about its model and provider."""
    where = endpoint(url or "")
    asked = where.model or asked
    provider = stated or where.provider or ("bedrock" if is_opaque(asked) else None)
    # On Bedrock only the id that was asked for has the geography, which changes the price.
    is_profile = asked and not is_opaque(asked) and f".{named}" in asked
    logged = asked if is_profile else named or asked
    who = served(logged, provider, default)
    geo = who.geo or (None if geo == "not_available" else geo)
    signs = f"{stated} {where.host} {logged} {tier}".lower()
    if who.provider == "google" and re.search(r"vertex|aiplatform|@|on_demand|provisioned", signs):
        geo = "global" if where.region in (None, "global") else "regional"
    elif residency := re.fullmatch(r"(\w+)\.api\.openai\.com", where.host):
        geo = residency[1]
    return who._asdict() | {
        "geo": geo,
        "tier": tier and tier_name(tier),
        "url_region": where.region,
        "url_deployment": where.deployment,
        "url_host": where.host or None,
        "writes_for_free": writes_for_free(who.model or ""),
        "is_gpt": "gpt" in (who.model or ""),
    }


@lru_cache(maxsize=4096)
def served(logged: str | None, provider: str | None, default: str | None) -> Served:
    """`provider` is what the log states. `default` is for when neither it nor the model tells."""
    provider = provider_name(provider or "")
    if not logged:
        return Served(provider or default)
    name, geo = logged.strip(), None
    if arn := ARN.search(name):
        if arn[2] not in ("inference-profile", "foundation-model"):
            return Served("bedrock", arn[0])
        name = arn[3]
    route, _, name = name.lower().removesuffix("[1m]").rpartition("/")
    if provider is None and (gateway_prefix := provider_name(route.split("/")[0])) in NAMES:
        provider = gateway_prefix
    if bedrock_id := BEDROCK_ID.fullmatch(name):
        # Only Bedrock knows such an id, whichever API a gateway spoke to it.
        provider, geo = "bedrock", bedrock_id[1]
        name = re.sub(r"(-.+)-v1$", r"\1", bedrock_id[2])
    elif "@" in name:
        provider, name = provider or "google", name.removesuffix("@default").replace("@", "-")
    if provider is None and default != "bedrock":
        provider = next((MAKERS[start] for start in MAKERS if re.match(start, name)), None)
    return Served(provider or default, name, geo, None if name == logged else logged)


def provider_name(logged: str) -> str | None:
    name = logged.strip().lower()
    if name.startswith("litellm"):
        return None
    return PROVIDERS.get(re.split(r"[._ ]", name)[0]) or name or None


@lru_cache(maxsize=4096)
def writes_for_free(model: str) -> bool:
    """Tell whether a model fills its cache without reporting or charging writes."""
    is_automatic = cache_rule(None, model).mechanism in ("automatic", "none")
    return is_automatic or model.startswith(("deepseek", "gemini", "grok", "gpt-oss"))


def is_opaque(model: str | None) -> bool:
    """Tell whether a model id is an ARN that does not name its model."""
    return bool(model) and (served(model, None, None).model or "").startswith("arn:")


def tier_name(logged: str) -> str:
    tier = logged.lower().removeprefix("on_demand_").removeprefix("traffic_type_")
    return TIERS.get(tier, tier)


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
    region = re.search(r"(?<=/locations/)[\w-]+|^[\w-]+(?=-aiplatform\.)", host + parts.path)
    named = re.search(r"/deployments/([\w.-]+)", parts.path)
    deployment = named and f"{host.split('.')[0]}/{named[1]}"
    return Endpoint(provider, model, region and region[0], deployment, host)
