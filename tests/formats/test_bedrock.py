import gzip
import json

import pytest

from cachetally.config import Config
from cachetally.ingest.bodies import body_at
from tests.formats.reading import (
    NOON,
    NOON_US,
    body,
    chat,
    claude_stream,
    converse,
    counts,
    invocation,
    long_id,
    message,
)

PROFILE = "arn:aws:bedrock:eu-west-1:444455556666:application-inference-profile/Zz9"


def test_converse_input_leaves_out_the_cache(read):
    details = [{"ttl": "1h", "inputTokens": 400}, {"ttl": "5m", "inputTokens": 100}]
    aliases = {"cacheReadInputTokenCount": 4000, "cacheWriteInputTokenCount": 500}
    logged = converse(
        cacheReadInputTokens=4000, cacheWriteInputTokens=500, cacheDetails=details, **aliases
    )
    row = read(logged).row
    assert (counts(row), row.provider, row.model) == ((11, 4000, 500, 9), "bedrock", None)
    assert (row.write_1h_tokens, row.write_5m_tokens) == (400, 100)


@pytest.mark.parametrize(
    ("logged", "expected"),
    [
        ({}, (11, None, None, 9)),
        ({"totalTokens": 20}, (11, 0, 0, 9)),
        ({"totalTokens": 920, "cacheReadInputTokens": 900}, (11, 900, 0, 9)),
        ({"totalTokens": 920}, (911, None, None, 9)),
    ],
)
def test_only_the_total_proves_a_missing_counter_zero(read, logged, expected):
    assert counts(read(converse(**logged)).row) == expected


def test_gpt_on_converse_is_read_as_inclusive_and_flagged(read):
    response = converse(inputTokens=6000, cacheReadInputTokens=5900)
    gpt, claude = read(
        {"model": "us.openai.gpt-5.6-terra", "response": response},
        {"model": "us.anthropic.claude-sonnet-5", "response": response},
    ).rows
    assert (gpt.prompt_tokens, claude.prompt_tokens, claude.flag) == (6000, 11_900, None)
    assert "ambiguous" in gpt.flag


@pytest.mark.parametrize(
    ("model_id", "model", "geo"),
    [
        ("anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5-20251001", None),
        ("global.anthropic.claude-opus-4-6-v1", "claude-opus-4-6", "global"),
        ("us-gov.anthropic.claude-sonnet-5", "claude-sonnet-5", "us-gov"),
        ("apac.amazon.nova-pro-v1:0:300k", "nova-pro", "apac"),
        ("openai.gpt-5.6-terra", "gpt-5.6-terra", None),
        ("arn:aws:bedrock:us-east-1::foundation-model/anthropic.claude-v2:1", "claude", None),
        (
            "arn:aws-us-gov:bedrock:us-gov-west-1:1:inference-profile/jp.anthropic.claude-opus-5",
            "claude-opus-5",
            "jp",
        ),
        (PROFILE, PROFILE, None),
    ],
)
def test_model_ids(read, model_id, model, geo):
    row = read(invocation(modelId=model_id)).row
    assert (row.provider, row.model, row.geo) == ("bedrock", model, geo)


def test_the_model_comes_from_the_url_or_the_request(read):
    url = "https://bedrock-runtime.us-west-2.amazonaws.com/model/us.amazon.nova-pro-v1%3A0/converse"
    by_url, by_request = read(
        {"url": url, "response": converse()},
        {"request": {"messages": [], "modelId": "amazon.nova-lite-v1:0"}, "response": converse()},
    ).rows
    assert (by_url.model, by_url.geo, by_url.region) == ("nova-pro", "us", "us-west-2")
    assert by_request.model == "nova-lite"


def test_boto_metadata_gives_the_id_and_the_end(read):
    headers = {"date": "Tue, 03 Nov 2026 12:00:02 GMT"}
    boto = {"RequestId": "r-1", "HTTPHeaders": headers}
    row = read(converse() | {"metrics": {"latencyMs": 2000}, "ResponseMetadata": boto}).row
    assert (row.request_id, row.started_at) == ("r-1", NOON_US)


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_a_converse_stream_reports_once(read, is_wrapped):
    last = {"metadata": converse(totalTokens=20) | {"metrics": {"latencyMs": 70}}}
    events = [{"messageStart": {"role": "assistant"}}, {"messageStop": {}}, last]
    for records in [events], events:
        row = read(*({"response": each} if is_wrapped else each for each in records)).row
        assert (counts(row), row.latency_ms) == ((11, 0, 0, 9), 70)


def test_an_invocation_log_record(read):
    row = read(invocation(inferenceRegion="eu-central-1")).row
    assert (counts(row), row.write_5m_tokens) == ((7, 2100, 330, 45), None)
    assert (row.started_at, row.account, row.region) == (NOON_US, "444455556666", "eu-central-1")
    assert (row.workload, row.user, row.layer) == ("indexer", "task-7", "provider")


def test_request_metadata_names_the_workload(read):
    row = read(invocation(requestMetadata={"App": "search", "sessionId": "s-9"})).row
    assert (row.workload, row.session_id) == ("search", "s-9")
    assert json.loads(row.tags) == {"App": "search", "sessionId": "s-9"}


def test_the_body_supplies_what_the_envelope_lacks(read):
    events = claude_stream(cache_creation={"ephemeral_1h_input_tokens": 330})
    output = {"outputTokenCount": 88, "outputBodyJson": events}
    row = read(invocation(modelId=PROFILE, input={"inputTokenCount": 7}, output=output)).row
    assert (counts(row), row.write_1h_tokens) == ((7, 2100, 330, 88), 330)
    assert (row.provider, row.model) == ("bedrock", "claude-sonnet-5")


def test_the_profile_keeps_its_geography_beside_a_body(read):
    assert read(invocation(output={"outputBodyJson": message()})).row.geo == "eu"


def test_an_openai_body_on_bedrock_holds_its_cache(read):
    output = {"outputBodyJson": chat(details={"cached_tokens": 2048})}
    record = invocation(modelId="openai.gpt-5.5", input={"inputTokenCount": 2600}, output=output)
    assert counts(read(record).row) == (552, 2048, 0, 31)


def test_errors_and_embeddings_are_skipped(read):
    reading = read(
        invocation(errorCode="ThrottlingException", input={}, output={}),
        invocation(modelId="amazon.titan-embed-text-v2:0"),
        invocation(input={}, output={}),
    )
    assert reading.outcome.skipped == {"failed call": 1, "not a text generation call": 1}
    assert reading.reason == "the invocation has no token counts"


def test_a_moved_body_is_read_from_beside_the_log(read, tmp_path):
    (tmp_path / "data").mkdir()
    moved = tmp_path / "data/r1_input.json.gz"
    moved.write_bytes(gzip.compress(json.dumps(body()).encode()))
    sent = invocation()["input"]
    inline, beside, absent, outside = read(
        invocation("a", input=sent | {"inputBodyJson": body()}),
        invocation("b", input=sent | {"inputBodyS3Path": "s3://b/12/data/r1_input.json.gz"}),
        invocation("c", input=sent | {"inputBodyS3Path": "s3://b/12/data/r2_input.json.gz"}),
        invocation("d", input=sent | {"inputBodyS3Path": "s3://b/data/../data./../log.jsonl"}),
    ).rows
    assert inline.prompt.block_hashes
    assert (beside.prompt, absent.prompt, outside.prompt) == (inline.prompt, None, None)
    assert json.loads(bytes(body_at(beside.source, 2, "b", Config()).system)) == body()["system"]
    assert read(body(), name="data/r3_input.json").outcome.skipped == {"Bedrock body file": 1}


def test_a_wrapper_and_the_log_give_one_call_one_id(read):
    aws_id = invocation()["requestId"]
    response = message() | {"id": long_id("a", "msg_bdrk_")}
    rows = read(
        invocation(),
        {"timestamp": NOON, "request_id": aws_id, "response": response},
        converse() | {"ResponseMetadata": {"RequestId": aws_id}},
    ).rows
    assert [row.request_id for row in rows] == [aws_id] * 3


def test_a_body_file_is_known_by_its_content(read):
    skipped = {"Bedrock body file": 1}
    assert read(converse(), name="data/r1_output.json").outcome.skipped == skipped
    assert len(read(converse(), converse(), name="data/llm/batch_output.json").rows) == 2
    assert len(read(message(), name="data/llm/batch_output.json").rows) == 1
