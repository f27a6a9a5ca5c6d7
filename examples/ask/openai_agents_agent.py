"""openai-agents: a tool that needs approval interrupts the run, and a person's answer resumes it.

Usage: openai_agents_agent.py MODEL PROMPT
"""

import asyncio
import json
import sys

from agents import Agent, Model, Runner, function_tool
from ask import ask


@function_tool(needs_approval=True)
def refund(order: int) -> str:
    """Refunds an order."""
    return f"Refunded order {order}."


async def run(model: Model | str, prompt: str) -> str:
    agent = Agent(name="support", model=model, tools=[refund])
    result = await Runner.run(agent, prompt)
    while result.interruptions:
        state = result.to_state()
        for call in result.interruptions:
            answer = await ask(f"Run {call.name}?", json.loads(call.arguments or "{}"))
            if answer.is_yes:
                state.approve(call)
            else:
                state.reject(call, rejection_message=answer.refusal)
        result = await Runner.run(agent, state)
    return str(result.final_output)


if __name__ == "__main__":
    print(asyncio.run(run(sys.argv[1], sys.argv[2])))
