"""Books a trip with Python's official client, and prints the revision, the questions and the result.

Usage: book_trip.py (legacy | modern) (URL | COMMAND). Legacy needs mcp 1.x, and modern 2.x.
"""

import asyncio
import json
import sys

import mcp

era, server = sys.argv[1:]
answers = [{"city": "Oslo", "nights": 2}, {"choice": "window"}, {"confirm": "yes"}]
questions = []
command = None if server.startswith("http://") else mcp.StdioServerParameters(command=server)


async def answer(_context, params):
    questions.append(params.message)
    return mcp.types.ElicitResult(action="accept", content=answers.pop(0))


async def legacy():
    from mcp.client.streamable_http import streamable_http_client

    transport = mcp.stdio_client(command) if command else streamable_http_client(server)
    async with transport as streams, mcp.ClientSession(*streams[:2], elicitation_callback=answer) as session:
        return (await session.initialize()).protocolVersion, await session.call_tool("book", {})


async def modern():
    async with mcp.Client(command or server, elicitation_callback=answer) as client:
        return client.protocol_version, await client.call_tool("book", {})


revision, result = asyncio.run(modern() if era == "modern" else legacy())
print(json.dumps({"revision": revision, "questions": questions, "text": result.content[0].text}))
