"""What a vector loop should not hold."""

import re

from .assembly import Instruction
from .flow import Loop
from .syntax import matches

REGISTER = re.compile(r"\b(?:sp|ra|[xwast]\d+)\b")


def scalar_fallbacks(loop: Loop) -> list[Instruction]:
    patterns = (loop.syntax.scalar, loop.syntax.call)
    return [i for i in loop.body if any(matches(pattern, i.text) for pattern in patterns)]


def vectors_loaded(loop: Loop) -> int:
    """Or tiles. One of SME2's loads may fill a range of registers, or a list."""
    count = 0
    for instruction in loop.body:
        if load := re.match(r"ld1\w \{ (.*) \}", instruction.text):
            numbers = [int(number) for number in re.findall(r"z(\d+)", load[1])]
            count += numbers[1] - numbers[0] + 1 if " - " in load[1] else len(numbers)
        else:
            count += matches(r"ldr z|tileload", instruction.text)
    return count


def spills(loop: Loop) -> list[Instruction]:
    """Vector loads and stores at fixed places on the stack. Indexing an array there is neither."""
    syntax = loop.syntax
    setups = (re.match(syntax.frame_setup, i.text) for i in loop.function)
    stack = {syntax.stack_pointer} | {setup["frame"] for setup in setups if setup}
    constants: set[str] = set()
    found = []
    for instruction in loop.body:
        text = instruction.text
        if syntax.register_save and matches(syntax.register_save, text):
            found.append(instruction)
        elif access := re.match(syntax.vector_access, text):
            if access["base"] in stack:
                found.append(instruction)
        elif syntax.address_step and (step := re.match(syntax.address_step, text)):
            sources = set(REGISTER.findall(step["sources"]))
            kind = None if sources - stack - constants else stack if sources & stack else constants
            stack.discard(step["to"])
            constants.discard(step["to"])
            if kind is not None:
                kind.add(step["to"])
        elif written := re.match(r"(?!s[bhwd] |st|b|cmp|[ct]b)\S+ (\w+),", text):
            stack.discard(written[1])
            constants.discard(written[1])
    return found
