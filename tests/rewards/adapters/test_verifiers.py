import asyncio
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rewardlab.rewards.adapters import for_verifiers

HARNESS = """
import httpx
import verifiers.v1 as vf
from verifiers.v1.runtimes import ProgramResult

class Chat(vf.Harness[vf.HarnessConfig]):
    EXECUTES_CODE = NEEDS_CONTAINER = False

    async def launch(self, ctx, trace, runtime, endpoint, secret, mcp_urls, data, **_):
        messages = [dict(role="user", content=data.prompt)]
        tools = [dict(type="function", function=dict(name="add", parameters=dict(type="object")))]
        async with httpx.AsyncClient(base_url=endpoint, headers=dict(Authorization="Bearer " + secret)) as client:
            while True:
                reply = await client.post("/chat/completions", json=dict(model="m", messages=messages, tools=tools))
                messages.append(reply.json()["choices"][0]["message"])
                if not messages[-1].get("tool_calls"):
                    return ProgramResult(exit_code=0, stdout="", stderr="")
                messages.append(dict(role="tool", tool_call_id="1", content="It is 4."))

__all__ = ["Chat"]
"""
PLUGGED = """
from rewardlab.rewards import *
from rewardlab.rewards.adapters import for_verifiers

parts = dict(cost=TokenCost(per_token=1), found=ResultContainsReference(), calls=ToolCallFormat())
parts["turn"] = reward(lambda rollout: rollout.turns[0].tokens)
agent = for_verifiers(Rubric(parts), name="agent")
outage = for_verifiers(reward(lambda r: 0 if r.reference == "4" else Score(value=None, status="failed", reason="down")))
"""


class Policy(BaseHTTPRequestHandler):
    """Calls a tool, and then answers 4."""

    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        call = {"id": "1", "type": "function", "function": {"name": "add", "arguments": "{}"}}
        is_first = messages[-1]["role"] == "user"
        message = {"content": None, "tool_calls": [call]} if is_first else {"content": r"\boxed{4}"}
        choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 10, "completion_tokens": 6, "total_tokens": 16}
        body = {"id": "1", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice], "usage": usage}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def evaluate(needs, snippet, tmp_path):
    needs("verifiers")
    snippet("sums.py")
    (tmp_path / "chat.py").write_text(HARNESS)
    (tmp_path / "plugged.py").write_text(PLUGGED)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Policy)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def run(flags):
        # By default it would upload the run, and rent a sandbox.
        local = "--no-push --no-rich --env.agent.runtime.type subprocess --env.agent.harness.id chat"
        client = f"--client.base-url http://127.0.0.1:{server.server_port}/v1 --client.api-key-var SCRIPTED_KEY"
        arguments = f"sums -m m -r 1 -o . --run.dir run {local} {client} {flags}".split()
        command = [sys.executable, "-c", "from verifiers.v1.cli.eval.main import main; main()", *arguments]
        subprocess.run(command, env=os.environ | {"SCRIPTED_KEY": "none"}, timeout=600, check=False)
        episodes = map(json.loads, (tmp_path / "run" / "traces.jsonl").read_text().splitlines())
        return {episode["task"]["data"]["answer"]: episode["traces"][0] for episode in episodes}

    yield run
    server.shutdown()
    server.server_close()


@pytest.mark.trainers
def test_a_real_evaluation_records_parts_and_an_outage_fails_one_trace(evaluate):
    traces = evaluate(" ".join(f"--env.taskset.task.rewards.{one}.fn plugged.py:{one}" for one in ("agent", "outage")))
    assert (traces["4"]["ok"], traces["4"]["rewards"]["total"]["score"]) == (True, 1.2)
    metrics = traces["4"]["metrics"]
    assert [metrics[f"total/{name}"] for name in ("answer", "format", "failed")] == [1, 1, 0]
    assert [metrics[f"agent/{name}"] for name in ("cost", "found", "calls", "turn")] == [-12, 1, 1, 6]
    assert not traces["6"]["ok"]
    assert "down" in traces["6"]["errors"][-1]["message"]


def test_in_an_old_rubric_an_outage_is_not_paid_zero(spy, seen):
    function = for_verifiers(spy)

    def call(text):
        completion, state = [{"role": "assistant", "content": text}], {"token_usage": {"output_tokens": 6.0}}
        return asyncio.run(function(prompt="q", completion=completion, answer="4", info={}, state=state))

    assert [call(text) for text in ("2", "4", "outage")] == [2, 4, 3]
    assert (seen[0].reference, seen[0].tokens) == ("4", 6)
