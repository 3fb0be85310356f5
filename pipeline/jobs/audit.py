"""Reads request bodies from files and gathers the invalidators among them."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import msgspec

from ..config import Config
from ..errors import CachetallyError
from ..ingest.bodies import read_bodies
from ..ingest.columns.models import Served, endpoint, served
from ..prices.rules import cache_rule
from ..prompts.advice import advice_for, corrected_order, dialect
from ..prompts.body import CENSORED, Body, first_text
from ..prompts.invalidators import Comparison, Invalidator, invalidators
from ..prompts.outline import Outline
from ..prompts.pairing import comparisons


class Finding(msgspec.Struct):
    """One invalidator, shown in the first request that has it."""

    kind: str
    place: str
    problem: str
    fix: str
    note: str | None
    earlier: str | None
    later: str | None
    requests: int = 1
    cost_30d_usd: float | None = None


class Case(msgspec.Struct):
    """A request whose faults no request before it had."""

    request: str
    compared_with: str
    findings: list[Finding]
    corrected_order: list[str]
    watch: str


@dataclass
class Audit:
    cases: list[Case] = field(default_factory=list)
    bodies: int = 0
    compared: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    unknown_minimums: set[str] = field(default_factory=set)


def audit_files(
    paths: Sequence[str],
    model: str | None,
    config: Config,
    price: Callable[[Invalidator, Comparison], float | None] | None = None,
) -> Audit:
    """Audit the bodies in the order given. `model` is for those that name none."""
    audit = Audit()
    known: dict[tuple[Any, ...], Finding] = {}
    for comparison in comparisons(read_outlines(paths, model, config, audit)):
        earlier, later = comparison.earlier, comparison.later
        audit.compared += earlier is not later
        found = invalidators(comparison)
        new = []
        for key, fault in distinct(found, later).items():
            if key in known:
                known[key].requests += 1
            else:
                known[key] = describe(fault, later)
                known[key].cost_30d_usd = price(fault, comparison) if price else None
                new.append(known[key])
        if new:
            order, watch = corrected_order(comparison, found), dialect(later)[1]
            audit.cases.append(Case(later.name, earlier.name, new, order, watch))
    return audit


def distinct(faults: list[Invalidator], outline: Outline) -> dict[tuple[Any, ...], Invalidator]:
    """Name faults by what is the same each time one recurs, though it moves down a conversation."""
    named: dict[tuple[Any, ...], Invalidator] = {}
    for fault in faults:
        is_fixed = fault.index < outline.head_blocks and fault.kind not in ("tool_order", "tools")
        place = fault.path if is_fixed else re.sub(r"\d+", "", fault.path)
        named.setdefault((fault.kind, outline.rule.model, place), fault)
    return named


def describe(fault: Invalidator, outline: Outline) -> Finding:
    problem, fix = (advice_for(fault, outline, part) for part in ("problem", "fix"))
    difference = fault.difference
    place = difference.place if difference and not fault.note else fault.path
    excerpts = (difference.before, difference.after) if difference else (None, None)
    return Finding(fault.kind, place, problem, fix, fault.note or None, *excerpts)


def read_outlines(
    paths: Sequence[str], model: str | None, config: Config, audit: Audit
) -> Iterator[Outline]:
    rule_of = cache(cache_rule)
    for path in paths:
        bodies_before = audit.bodies
        for name, (body, context) in read_bodies(path, config, audit.skipped):
            who = served_by(body, context, model)
            outline = Outline(name, body, rule_of(who.provider, config.model_name(who.model)))
            if not body.is_whole or not outline.blocks:
                audit.skipped["the server keeps part of the prompt"] += 1
            elif outline.traits & CENSORED:
                audit.skipped["truncated or redacted"] += 1
            else:
                audit.bodies += 1
                if not outline.rule.min_tokens:
                    audit.unknown_minimums.add(outline.rule.model or "a body with no model")
                yield outline
        if audit.bodies == bodies_before:
            reasons = "".join(f"; {reason}: {count}" for reason, count in audit.skipped.items())
            raise CachetallyError(
                f"{path} holds no whole request body, which is JSON with "
                "`messages`, `input` or `contents`" + reasons
            )


def served_by(body: Body, context: dict[str, Any], model: str | None) -> Served:
    url = endpoint(first_text(context.get("url")) or "")
    logged = first_text(body.model_name(), context.get("modelId"), url.model, context.get("model"))
    default = "bedrock" if body.is_converse else "anthropic"
    who = served(logged or model, url.provider, default)
    if who.model and who.model.startswith("arn:") and model:
        return served(model, who.provider, default)
    return who
