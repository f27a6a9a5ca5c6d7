"""`mayi ask` from Python. The other Python examples use it."""

import asyncio
import json
from dataclasses import dataclass


@dataclass
class Answer:
    is_yes: bool
    refusal: str
    """Unless it is a yes: what to tell the model. That nobody answered is not the same as a no."""


async def ask(question: str, context: object) -> Answer:
    """Waits for a person. Add `--url` to ask a team server."""
    command = ["mayi", "ask", "--json", f"--context={json.dumps(context)}", "--", question]
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    try:
        output, _ = await process.communicate()
    except asyncio.CancelledError:
        process.terminate()  # This withdraws the question.
        raise
    if process.returncode == 0:
        return Answer(True, "")
    if process.returncode == 1:
        return Answer(
            False, f"The user said no. Their reason: {json.loads(output)['reason'] or 'none given'}"
        )
    return Answer(False, "Nobody answered. That is not a refusal: tell the user.")
