"""Study and explain agents, fast.

Import the part you need: `ib` (the Information Bottleneck), `mnk` (games and rollouts), `agents`,
`arena` (tournaments) and `plot`.
"""

__version__ = "0.2.0"
