"""Get a verdict from a served model: the request, the tool steps, and the one retry budget."""

import asyncio
import os
import random
import re
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from rewardlab.judges.chat import TYPICAL_REPLY_TOKENS, Reply, guess_tokens, read_reply, request_for
from rewardlab.judges.errors import AccessDenied, JudgeError, Outage, Refused, Rejected, Unreadable
from rewardlab.judges.fence import Passage, fence
from rewardlab.judges.http_errors import error_for
from rewardlab.judges.limits import Budget, Throttle
from rewardlab.judges.options import ModelOptions
from rewardlab.judges.prices import listing
from rewardlab.judges.question import Question, Ruling
from rewardlab.judges.tools import Tool
from rewardlab.judges.transcript import clip
from rewardlab.judges.transports import (
    HttpError,
    Transport,
    base_from_environment,
    is_self_hosted,
    open_transport,
    provider_of,
)
from rewardlab.judges.verdicts import read_verdict, verdict_probability, verdict_type
from rewardlab.parsers.tool_calls import call_from_fields
from rewardlab.rewards.score import Usage

FIRST_BACKOFF = 0.5
LONGEST_WAIT = 120.0  # a server that asks for longer is having an outage
_CALLS_A_STEP = 16
_AGAIN = (
    "Your last reply could not be read. Reply with one JSON object only. Keep the reasoning short and quote nothing."
)
_NO_MORE_TOOLS = "No more tool calls are allowed. Give your verdict now."
_HARMLESS = Question("Answer the question.", (Passage("response", "Hello."),), "Is the response a greeting?")
# What a verdict can do without, under the words by which a server complains of it.
_OPTIONAL = {
    "response_format": "response_format|json_schema",
    "logprobs": "logprobs",
    "top_logprobs": "logprobs",
    "temperature": "temperature",
    "seed": r"\bseed\b",
    "max_tokens": "max_completion_tokens",
}
_JITTER = random.Random()  # the global generator belongs to the trainer


@dataclass
class _Exchange:
    """The work on one question so far."""

    body: dict[str, Any]
    stops_seen: int
    retries_left: int
    usage: Usage = field(default_factory=Usage)
    raw: str = ""


class RemoteModel:
    def __init__(
        self,
        options: ModelOptions,
        api_key: str | None,
        tools: Sequence[Tool],
        max_steps: int,
        throttle: Throttle,
        budget: Budget | None,
    ) -> None:
        self._options, self._max_steps, self._throttle, self._budget = options, max_steps, throttle, budget
        self._api_key = api_key or os.environ.get(options.api_key_env or "")
        self._api_base = options.api_base or base_from_environment(options.model)
        self._self_hosted = is_self_hosted(options.model, self._api_base)
        self._where = f"{options.model} at {options.api_base}" if options.api_base else options.model
        self._tools = {tool.name: tool for tool in tools}
        self._price = options.known_price
        self._settings = self._request_settings()
        self._secrets = _secrets(self._api_key, options.model)
        self._unsupported: set[str] = set()
        self._has_answered = False
        self._probe: asyncio.Task[None] | None = None
        self._stops, self._last_stop = 0, JudgeError()
        self.identity = [options.model, self._api_base, self._settings, [t.identity for t in tools], max_steps]
        self.identity.append(options.max_result_chars if tools else None)

    @cached_property
    def _transport(self) -> Transport:
        return open_transport(self._options.model, self._api_base, self._api_key, self._options.timeout)

    def _request_settings(self) -> dict[str, Any]:
        options = self._options
        reasons = bool(options.reasoning_effort or listing(options.model).get("supports_reasoning"))
        settings: dict[str, Any] = {"max_tokens": options.max_tokens or (16_384 if reasons else 1_024)}
        # Reasoning models refuse a temperature of 0, or loop under it.
        if options.temperature or not (
            options.reasoning_effort or (reasons and provider_of(options.model) == "openai")
        ):
            settings["temperature"] = options.temperature
        if options.reasoning_effort:
            settings["reasoning_effort"] = options.reasoning_effort
        if options.seed is not None:
            settings["seed"] = options.seed
        if options.soft:
            settings |= {"logprobs": True, "top_logprobs": 5}
        if self._tools:
            settings["tools"] = [tool.schema for tool in self._tools.values()]
        return settings

    def request(self, question: Question) -> dict[str, Any]:
        body = request_for(question, self_hosted=self._self_hosted) | self._settings
        if self._tools:
            del body["response_format"]  # a server that enforces it could never call a tool
        return body

    def estimate(self, request: dict[str, Any]) -> Usage:
        sent, written = guess_tokens(request), min(TYPICAL_REPLY_TOKENS, request["max_tokens"])
        if self._options.reasoning_effort:
            written = min(10 * written, request["max_tokens"])
        cost = self._price.of(sent, written) if self._price else None
        return Usage(calls=1, input_tokens=sent, output_tokens=written, cost=cost)

    async def rule(self, question: Question, request: dict[str, Any]) -> Ruling:
        exchange = _Exchange(request, self._stops, self._options.retries)
        try:
            return await self._converse(question, exchange)
        except (Outage, Unreadable, Refused) as error:
            reason = self._redact(f"{self._options.model}: {error}")
            blame: Any = "outage" if isinstance(error, Outage) else "text"
            return Ruling(reason=reason, raw=exchange.raw, blame=blame, usage=exchange.usage)
        except JudgeError as error:
            stop = type(error)(self._redact(str(error)))
        raise stop  # out here it keeps no link to what the server said, which may hold the key

    async def _converse(self, question: Question, exchange: _Exchange) -> Ruling:
        kind = verdict_type(question.form, len(question.owners))
        judged = [passage.text for passage in question.passages]
        steps_left = self._max_steps if self._tools else 0
        while True:
            reply = await self._reply(exchange)
            exchange.raw = self._redact(reply.text)
            if reply.refusal:
                raise Refused(reply.refusal)
            if reply.calls and steps_left and not reply.cut_off:
                steps_left -= 1
                judged += await self._run_tools(reply, exchange, last=not steps_left)
                continue
            try:
                if reply.cut_off:
                    raise Unreadable(f"the reply was cut off; max_tokens is {self._settings['max_tokens']}")
                if reply.calls:
                    raise Unreadable("the judge called a tool when it had no steps left")
                verdict = read_verdict(exchange.raw, kind, judged)
            except Unreadable:
                if not exchange.retries_left:
                    raise
                exchange.retries_left -= 1
                exchange.body = _with_note(exchange.body, _AGAIN)
                continue
            probability = verdict_probability(reply.tokens, question.form) if self._options.soft else None
            reason = verdict.reasoning.encode(errors="replace").decode()
            return Ruling(verdict.verdict, probability, reason, exchange.raw, usage=exchange.usage)

    async def _run_tools(self, reply: Reply, exchange: _Exchange, *, last: bool) -> list[str]:
        calls, results = reply.calls[:_CALLS_A_STEP], []
        messages = [*exchange.body["messages"], reply.message | {"tool_calls": calls}]
        for call in map(call_from_fields, calls):
            if call.arguments is None or call.name not in self._tools:
                result = f"Error: {call.error or 'no such tool'}"
            else:
                result = await self._tools[call.name].call(call.arguments, self._options.timeout)
            results.append(clip(result, self._options.max_result_chars))
            messages.append(
                {"role": "tool", "tool_call_id": call.id, "content": fence([Passage("tool_result", results[-1])])}
            )
        exchange.body = exchange.body | {"messages": messages}
        if last:
            exchange.body = _with_note(exchange.body, _NO_MORE_TOOLS) | {"tool_choice": "none"}
        return results

    async def _reply(self, exchange: _Exchange) -> Reply:
        while True:
            body = exchange.body
            try:
                return await self._send(body, exchange)
            except Rejected as error:
                if not self._has_answered:
                    await self._check_settings(exchange)
                if not exchange.retries_left or not self._unsupported & body.keys():
                    raise Refused(f"the server rejected this text ({error})") from None
                exchange.body = self._supported(body)
            except Outage as error:
                if not exchange.retries_left or (error.wait or 0) > LONGEST_WAIT:
                    raise
                backoff = min(FIRST_BACKOFF * 2 ** min(self._options.retries - exchange.retries_left, 10), 30)
                exchange.retries_left -= 1
                await asyncio.sleep((error.wait or 0) + backoff * _JITTER.uniform(0 if error.wait else 0.5, 1))

    async def _check_settings(self, exchange: _Exchange) -> None:
        """Send a harmless text, once for all who wait. If that is rejected too, the settings are at fault."""
        if self._probe is None or self._probe.done():
            self._probe = asyncio.create_task(self._send_harmless(exchange))
        await asyncio.shield(self._probe)

    async def _send_harmless(self, exchange: _Exchange) -> None:
        while True:
            body = self._supported(self.request(_HARMLESS))
            try:
                await self._send(body, exchange)
                return
            except (Rejected, Refused) as error:
                named = {key for key, words in _OPTIONAL.items() if key in body and re.search(words, str(error))}
                if not named:
                    kind = AccessDenied if str(error).startswith("HTTP 403") else JudgeError
                    raise kind(f"{self._where} rejects every request; check the key and settings ({error})") from None
                self._unsupported |= named

    def _supported(self, body: dict[str, Any]) -> dict[str, Any]:
        kept = {key: value for key, value in body.items() if key not in self._unsupported}
        if "max_tokens" in self._unsupported:
            kept["max_completion_tokens"] = self._settings["max_tokens"]
        return kept

    async def _send(self, body: dict[str, Any], exchange: _Exchange) -> Reply:
        transport, hold, worst = self._transport, None, 0.0
        if self._budget and self._price:
            sent = guess_tokens(body)
            worst = self._price.of(2 * sent, self._settings["max_tokens"])
            hold = self._budget.hold(self._price.of(sent, 0), worst)
        async with self._throttle.slot(), hold or nullcontext():
            if self._stops != exchange.stops_seen:
                raise type(self._last_stop)(*self._last_stop.args)
            started = time.perf_counter()
            try:
                async with asyncio.timeout(self._options.timeout):
                    reply = read_reply(await transport.send(self._supported(body)))
            except TimeoutError:
                raise Outage(f"no reply within {self._options.timeout:g} s") from None
            except HttpError as error:
                raise self._blame(error) from None
            self._has_answered = True
            cost = self._price.of(*reply.counts) if self._price and reply.counts else None
            if self._budget:
                self._budget.charge(worst if cost is None else cost)
        sent, written = reply.counts or (0, 0)
        seconds = time.perf_counter() - started
        exchange.usage += Usage(calls=1, input_tokens=sent, output_tokens=written, cost=cost, seconds=seconds)
        return reply

    def _blame(self, failure: HttpError) -> Exception:
        message = self._redact(failure.message)
        error = error_for(failure.status, message, failure.headers, where=self._where, has_answered=self._has_answered)
        if isinstance(error, JudgeError):
            self._stops, self._last_stop = self._stops + 1, error  # so that the requests in the queue are not sent
        elif isinstance(error, Outage) and error.wait and error.wait <= LONGEST_WAIT:
            self._throttle.pause(error.wait)
        return error

    def _redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        return text


def _secrets(api_key: str | None, model: str) -> list[str]:
    pattern = re.compile(rf"(API_KEY|^{re.escape(provider_of(model).upper())}.*_TOKEN|^AWS_.*(KEY|TOKEN|KEY_ID))$")
    found = [api_key or "", *(value for name, value in os.environ.items() if pattern.search(name))]
    return [secret.strip() for secret in found if len(secret.strip()) >= 8]  # shorter ones are dummies, such as EMPTY


def _with_note(body: dict[str, Any], note: str) -> dict[str, Any]:
    *earlier, last = body["messages"]
    if last["role"] != "user":
        return body | {"messages": [*earlier, last, {"role": "user", "content": note}]}
    # Some chat templates refuse two user messages in a row.
    content = f"{last['content'].removesuffix(note).rstrip()}\n\n{note}"
    return body | {"messages": [*earlier, {"role": "user", "content": content}]}
