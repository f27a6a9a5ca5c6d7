"""Runs one of examples/ask with a scripted model, which refunds order 7 and repeats what it is told.

Usage: examples.py FRAMEWORK
"""

import asyncio
import sys


def pydantic_ai():
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel
    from pydantic_ai_agent import run

    def respond(messages, _info):
        if len(messages) == 1:
            return ModelResponse(parts=[ToolCallPart("refund", {"order": 7})])
        return ModelResponse(parts=[TextPart(messages[-1].parts[-1].content)])

    return run(FunctionModel(respond), "go")


def openai_agents():
    from agents import Model, ModelResponse, Usage, set_tracing_disabled
    from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText
    from openai_agents_agent import run

    class ScriptedModel(Model):
        async def get_response(self, *args, **kwargs):
            last = (kwargs["input"] if "input" in kwargs else args[1])[-1]
            if last.get("type") == "function_call_output":
                text = ResponseOutputText(type="output_text", text=last["output"], annotations=[])
                item = ResponseOutputMessage(
                    id="last", type="message", role="assistant", status="completed", content=[text]
                )
            else:
                item = ResponseFunctionToolCall(
                    type="function_call", call_id="call", name="refund", arguments='{"order": 7}'
                )
            return ModelResponse(output=[item], usage=Usage(), response_id=None)

        def stream_response(self, *args, **kwargs):
            raise NotImplementedError("this agent does not stream")

    set_tracing_disabled(True)
    return run(ScriptedModel(), "go")


def langgraph():
    from langgraph_agent import run

    return run(7)


FRAMEWORKS = {"pydantic-ai": pydantic_ai, "openai-agents": openai_agents, "LangGraph": langgraph}
print(asyncio.run(FRAMEWORKS[sys.argv[1]]()))
