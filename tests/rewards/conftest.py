import json

import pytest

from rewardlab.rewards import Rollout


@pytest.fixture(scope="session")
def agent():
    """Build a rollout from steps: (query, result) is a search, a string is a reply, and a dict is a message."""

    def build(*steps, **fields):
        messages = []
        for number, step in enumerate(steps):
            if isinstance(step, tuple):
                function = {"name": "search", "arguments": json.dumps({"query": step[0]})}
                call = {"id": f"c{number}", "type": "function", "function": function}
                messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
                messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": step[1]})
            else:
                messages.append({"role": "assistant", "content": step} if isinstance(step, str) else step)
        return Rollout(
            **{"prompt": "What is the capital of France?", "reference": "Paris", "completion": messages, **fields}
        )

    return build
