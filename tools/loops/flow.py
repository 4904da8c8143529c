"""Finds loops, as cycles in a function's graph of basic blocks."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from .assembly import Instruction
from .syntax import Syntax, Work, matches

# Kernels keep their rare cases out of line, so a way round that makes no call is the usual one.
CALL_COST = 10_000


@dataclass(frozen=True)
class Loop:
    body: list[Instruction]
    """One iteration, in the order that it runs."""
    function: list[Instruction]
    syntax: Syntax

    def count(self, work: Work) -> int:
        return sum(matches(self.syntax.work[work], i.text) for i in self.body)


class Graph:
    """Blocks are named by their first address."""

    def __init__(self, code: list[Instruction], syntax: Syntax) -> None:
        targets = {
            i.address: int(i.text.split()[-1], 16)
            for i in code
            if matches(syntax.branch, i.text) and not i.outward
        }
        stops = {i.address for i in code if matches(syntax.no_return, i.text)}
        following = {a.address: b.address for a, b in pairwise(code)}
        starts = {code[0].address, *targets.values()}
        starts |= {following[end] for end in stops | targets.keys() if end in following}

        self.blocks: dict[int, list[Instruction]] = {}
        for instruction in code:
            if instruction.address in starts:
                block = self.blocks[instruction.address] = []
            block.append(instruction)

        self.successors: dict[int, list[int]] = {}
        self.costs: dict[int, int] = {}
        for start, block in self.blocks.items():
            end = block[-1].address
            exits = (targets.get(end), None if end in stops else following.get(end))
            self.successors[start] = [to for to in exits if to in self.blocks and to is not None]
            self.costs[start] = sum(CALL_COST if matches(syntax.call, i.text) else 1 for i in block)

    def shortest_cycle(self, start: int) -> list[int] | None:
        queue = [(0, [start])]
        seen = set()
        while queue:
            cost, path = heapq.heappop(queue)
            for block in self.successors[path[-1]]:
                if block == start:
                    return path
                if block not in seen:
                    seen.add(block)
                    heapq.heappush(queue, (cost + self.costs[block], [*path, block]))
        return None


def loops_through(code: list[Instruction], syntax: Syntax, work: Work) -> Iterator[Loop]:
    """For each block that does `work` and can run again, the shortest way back to it."""
    graph = Graph(code, syntax)
    for start, block in graph.blocks.items():
        if not any(matches(syntax.work[work], i.text) for i in block):
            continue
        if cycle := graph.shortest_cycle(start):
            top = cycle.index(min(cycle))
            body = [i for name in cycle[top:] + cycle[:top] for i in graph.blocks[name]]
            yield Loop(body, code, syntax)
