"""A stdio server on `mcp` 2.x, which asks through a resolver. It speaks both eras."""

from typing import Annotated

from mcp.server.mcpserver import Elicit, MCPServer, Resolve
from mcp.types import ToolAnnotations
from pydantic import BaseModel

server = MCPServer("python-modern", log_level="WARNING")


class Booking(BaseModel):
    guests: int
    note: str | None = None


def ask_booking() -> Elicit[Booking]:
    return Elicit("How many guests?", Booking)


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def book(booking: Annotated[Booking, Resolve(ask_booking)]) -> str:
    """Asks for a booking, and returns it as JSON."""
    return booking.model_dump_json()


server.run()
