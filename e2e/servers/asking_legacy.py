"""A stdio server on `mcp` 1.x, whose form has an `Optional` field. Pydantic writes that as `anyOf`."""

from mcp.server.fastmcp import Context, FastMCP
from mcp.types import ToolAnnotations
from pydantic import BaseModel

server = FastMCP("python-legacy", log_level="WARNING")


class Booking(BaseModel):
    guests: int
    note: str | None = None


@server.tool(annotations=ToolAnnotations(readOnlyHint=True))
async def book(ctx: Context) -> str:
    """Asks for a booking, and returns it as JSON."""
    answer = await ctx.elicit("How many guests?", Booking)
    return answer.data.model_dump_json() if answer.action == "accept" else answer.action


server.run()
