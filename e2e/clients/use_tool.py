"""Meets each server with Python's official 1.x client, and prints what it saw of each.

Usage: use_tool.py FILE, which holds a JSON list of {"url"} or {"command", "env"}, each with a "tool".
"""

import asyncio
import json
import sys
from datetime import timedelta
from pathlib import Path
from typing import Any

import mcp
from mcp.client.streamable_http import streamable_http_client


async def meet(server: dict[str, Any]) -> dict[str, Any]:
    if "url" in server:
        transport = streamable_http_client(server["url"])
    else:
        command, *args = server["command"]
        transport = mcp.stdio_client(mcp.StdioServerParameters(command=command, args=args, env=server["env"]))
    patience = timedelta(seconds=30)
    async with (
        transport as streams,
        mcp.ClientSession(*streams[:2], read_timeout_seconds=patience) as session,
    ):
        await session.initialize()
        page = await session.list_tools()
        names = [tool.name for tool in page.tools]
        while page.nextCursor:
            page = await session.list_tools(params=mcp.types.PaginatedRequestParams(cursor=page.nextCursor))
            names += [tool.name for tool in page.tools]
        result = await session.call_tool(server["tool"], {})
        return {"names": names, "text": result.content[0].text}


async def main() -> None:
    servers = json.loads(Path(sys.argv[1]).read_text())
    print(json.dumps([await meet(server) for server in servers]))


asyncio.run(main())
