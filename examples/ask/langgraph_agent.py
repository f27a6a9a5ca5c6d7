"""LangGraph: a node interrupts the graph with its question, and a person's answer resumes it.

Usage: langgraph_agent.py ORDER
"""

import asyncio
import sys
from dataclasses import asdict
from typing import TypedDict

from ask import ask
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt


class State(TypedDict):
    order: int
    outcome: str


def refund(state: State) -> dict[str, str]:
    # The node runs again from its start when it is resumed, so it does nothing before it has the answer.
    answer = interrupt({"question": "Run refund?", "context": {"order": state["order"]}})
    return {"outcome": f"Refunded order {state['order']}." if answer["is_yes"] else answer["refusal"]}


async def run(order: int) -> str:
    graph = StateGraph(State).add_node(refund).add_edge(START, "refund").compile(checkpointer=InMemorySaver())
    thread: RunnableConfig = {"configurable": {"thread_id": str(order)}}
    state = await graph.ainvoke(State(order=order, outcome=""), thread)
    while "__interrupt__" in state:
        answers = {each.id: asdict(await ask(**each.value)) for each in state["__interrupt__"]}
        state = await graph.ainvoke(Command(resume=answers), thread)
    return str(state["outcome"])


if __name__ == "__main__":
    print(asyncio.run(run(int(sys.argv[1]))))
