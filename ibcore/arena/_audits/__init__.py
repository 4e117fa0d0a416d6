"""Why an agent is weaker: its moves, judged by proofs."""
