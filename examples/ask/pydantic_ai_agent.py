"""pydantic-ai: a tool that needs approval ends the run, and a person's answer resumes it.

Usage: pydantic_ai_agent.py MODEL PROMPT
"""

import asyncio
import sys

from ask import ask
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ToolDenied
from pydantic_ai.models import Model

agent: Agent[None, str | DeferredToolRequests] = Agent(output_type=[str, DeferredToolRequests])


@agent.tool_plain(requires_approval=True)
def refund(order: int) -> str:
    """Refunds an order."""
    return f"Refunded order {order}."


async def run(model: Model | str, prompt: str) -> str:
    result = await agent.run(prompt, model=model)
    while isinstance(result.output, DeferredToolRequests):
        decisions = DeferredToolResults()
        for call in result.output.approvals:
            answer = await ask(f"Run {call.tool_name}?", call.args_as_dict())
            decisions.approvals[call.tool_call_id] = True if answer.is_yes else ToolDenied(answer.refusal)
        history = result.all_messages()
        result = await agent.run(message_history=history, deferred_tool_results=decisions, model=model)
    return result.output


if __name__ == "__main__":
    print(asyncio.run(run(sys.argv[1], sys.argv[2])))
