"""A pydantic-ai agent with its defaults. Its scripted model repeats one call until that succeeds.

Usage: with_pydantic_ai.py TOOL ARGUMENTS_JSON COMMAND...
Prints what each call returned, as a line of JSON.
"""

import asyncio
import json
import os
import sys

from fastmcp.client.transports import StdioTransport
from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    RetryPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.models.function import AgentInfo, FunctionModel

tool, arguments, program, *words = sys.argv[1:]


def respond(messages: list[ModelMessage], _info: AgentInfo) -> ModelResponse:
    last = messages[-1].parts[-1]
    if isinstance(last, ToolReturnPart | RetryPromptPart):
        print(json.dumps(str(last.content)), flush=True)
    if isinstance(last, ToolReturnPart):
        return ModelResponse(parts=[TextPart("Finished.")])
    return ModelResponse(parts=[ToolCallPart(tool, arguments)])


async def main() -> None:
    server = MCPToolset(StdioTransport(program, words, env=dict(os.environ), keep_alive=False))
    await Agent(FunctionModel(respond), toolsets=[server]).run("go")


asyncio.run(main())
