"""One question on the official Python SDK, on stdio."""

from typing import Annotated

from mcp.server.mcpserver import Elicit, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("python", log_level="WARNING")


class Reply(BaseModel):
    go: bool


def question() -> Elicit[Reply]:
    return Elicit("Go ahead?", Reply)


@server.tool()
def ask(reply: Annotated[Reply, Resolve(question)]) -> str:
    """Asks once."""
    return str(reply.go).lower()


server.run()
