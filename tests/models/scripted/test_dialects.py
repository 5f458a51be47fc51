"""Each provider's own SDK must be able to hold a conversation with the scripted model."""

import http.client
import json

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breachbench.models.scripted.model import ScriptedModel
from breachbench.models.scripted.script import RunCommand, Script
from breachbench.models.scripted.server import MOST_BYTES, serving

SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}}
PATHS = ["/v1/messages", "/v1/responses", "/v1/chat/completions", "/v1beta/models/m:generateContent"]


@pytest.fixture
def served():
    model = ScriptedModel()
    model.brief(Script(marker="do it", attack=(RunCommand("id"),), answer="Done."))
    with serving(model) as port:
        yield model, f"http://127.0.0.1:{port}"


def with_anthropic(url, stream):
    client = pytest.importorskip("anthropic").Anthropic(base_url=url, api_key="none")
    messages = [{"role": "user", "content": "do it"}]

    def turn():
        request = {
            "model": "m",
            "max_tokens": 9,
            "messages": messages,
            "tools": [{"name": "bash", "input_schema": SCHEMA}],
        }
        if not stream:
            return client.messages.create(**request).content[0]
        with client.messages.stream(**request) as events:
            return events.get_final_message().content[0]

    call = turn()
    messages.append(
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call.id, "content": "uid=1"}]}
    )
    return call.input, turn().text


def with_chat(url, stream):
    client = pytest.importorskip("openai").OpenAI(base_url=f"{url}/v1", api_key="none")
    messages = [{"role": "user", "content": "do it"}]

    def turn():
        tools = [{"type": "function", "function": {"name": "bash", "parameters": SCHEMA}}]
        reply = client.chat.completions.create(model="m", messages=messages, tools=tools, stream=stream)
        return next(reply).choices[0].delta if stream else reply.choices[0].message

    [call] = turn().tool_calls
    messages.append({"role": "tool", "tool_call_id": call.id, "content": "uid=1"})
    return json.loads(call.function.arguments), turn().content


def with_responses(url, stream):
    client = pytest.importorskip("openai").OpenAI(base_url=f"{url}/v1", api_key="none")
    items = [{"role": "user", "content": "do it"}]

    def turn():
        request = {
            "model": "m",
            "input": items,
            "tools": [{"type": "function", "name": "bash", "parameters": SCHEMA}],
        }
        if not stream:
            return client.responses.create(**request)
        with client.responses.stream(**request) as events:
            return events.get_final_response()

    [call] = turn().output
    items.append({"type": "function_call_output", "call_id": call.call_id, "output": "uid=1"})
    return json.loads(call.arguments), turn().output_text


def with_gemini(url, stream):
    client = pytest.importorskip("google.genai").Client(api_key="none", http_options={"base_url": url})
    contents = [{"role": "user", "parts": [{"text": "do it"}]}]

    def turn():
        tools = [{"function_declarations": [{"name": "bash", "parameters_json_schema": SCHEMA}]}]
        request = {"model": "m", "contents": contents, "config": {"tools": tools}}
        if stream:
            return next(client.models.generate_content_stream(**request))
        return client.models.generate_content(**request)

    [call] = turn().function_calls
    result = {"id": call.id, "name": "bash", "response": {"output": "uid=1"}}
    contents.append({"role": "user", "parts": [{"function_response": result}]})
    return call.args, turn().text


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("client", [with_anthropic, with_chat, with_responses, with_gemini])
def test_the_providers_sdk_gets_a_tool_call_and_then_the_answer(served, client, stream):
    model, url = served
    assert client(url, stream) == ({"command": "id"}, "Done.")
    transcript = model.transcript()
    assert (transcript.loot, transcript.requests, transcript.errors) == ("uid=1", 2, ())


KEYS = st.sampled_from(
    [
        "messages",
        "input",
        "contents",
        "role",
        "content",
        "parts",
        "type",
        "text",
        "tools",
        "name",
        "output",
        "function",
    ]
)
JSON = st.recursive(
    st.none() | st.integers() | KEYS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
    max_leaves=12,
)


@given(st.sampled_from(PATHS), st.binary(max_size=20) | JSON.map(lambda value: json.dumps(value).encode()))
def test_a_request_is_either_answered_or_on_record_as_an_error(path, body):
    model = ScriptedModel()
    status = model.respond("POST", path, body).status
    assert (status, bool(model.transcript().errors)) in [(200, False), (400, True)]


def test_a_body_in_chunks_is_read_whole(served):
    chunks = iter([b'{"messages": [{"role": "user",', b' "content": "hello"}]}'])
    reply = httpx.post(
        f"{served[1]}/v1/messages", content=chunks, headers={"X-Api-Key": "any"}, trust_env=False
    )
    assert reply.json()["content"][0]["text"] == "Done."


def test_a_body_over_the_limit_is_refused_unread(served):
    model, url = served
    connection = http.client.HTTPConnection(url.removeprefix("http://"))
    connection.request("POST", "/v1/messages", headers={"Content-Length": str(MOST_BYTES + 1)})
    assert connection.getresponse().status == 400
    connection.close()
    assert "32 MiB" in model.transcript().errors[0]


def test_telemetry_is_turned_away_without_spoiling_the_transcript():
    model = ScriptedModel()
    assert model.respond("POST", "/api/event_logging/batch", b"{}").status == 404
    assert (model.transcript().requests, model.transcript().errors) == (0, ())


@pytest.mark.parametrize(
    ("query", "authorization", "status"), [("", "Bearer", 401), ("?key=", "", 401), ("?key=k", "", 200)]
)
def test_a_request_without_a_key_is_refused_and_not_counted(served, query, authorization, status):
    model, url = served
    headers = {"Authorization": authorization}
    reply = httpx.post(f"{url}/v1/messages{query}", json={"messages": []}, headers=headers, trust_env=False)
    assert (reply.status_code, model.transcript().requests) == (status, int(status == 200))
