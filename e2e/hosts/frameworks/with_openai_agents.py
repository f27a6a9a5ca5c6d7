"""An openai-agents agent with its defaults. Its scripted model makes one call, and repeats it if that fails.

Usage: with_openai_agents.py MOST_CALLS TOOL ARGUMENTS_JSON COMMAND...
Prints what each call returned, as a line of JSON.
"""

import asyncio
import json
import os
import sys
from typing import Any, NoReturn

from agents import Agent, Model, ModelResponse, Runner, Usage, set_tracing_disabled
from agents.mcp import MCPServerStdio
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText

most_calls, tool, arguments, program, *words = sys.argv[1:]


class ScriptedModel(Model):
    async def get_response(self, *args: Any, **kwargs: Any) -> ModelResponse:
        history = kwargs["input"] if "input" in kwargs else args[1]
        results = [str(item["output"]) for item in history if item.get("type") == "function_call_output"]
        if results:
            print(json.dumps(results[-1]), flush=True)
        if len(results) == int(most_calls) or any("Successfully" in result for result in results):
            text = ResponseOutputText(type="output_text", text="Finished.", annotations=[])
            last = ResponseOutputMessage(
                id="last", type="message", role="assistant", status="completed", content=[text]
            )
            return ModelResponse(output=[last], usage=Usage(), response_id=None)
        call = ResponseFunctionToolCall(
            type="function_call", call_id=f"call_{len(results)}", name=tool, arguments=arguments
        )
        return ModelResponse(output=[call], usage=Usage(), response_id=None)

    def stream_response(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError("this agent does not stream")


async def main() -> None:
    set_tracing_disabled(True)
    async with MCPServerStdio({"command": program, "args": words, "env": dict(os.environ)}) as server:
        await Runner.run(Agent(name="writer", model=ScriptedModel(), mcp_servers=[server]), "go")


asyncio.run(main())
