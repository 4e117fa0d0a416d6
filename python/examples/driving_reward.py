"""Explain a reward for driving, to someone who will take in 1.5 bits."""

import numpy as np
import pandas as pd

from ibcore import explain

generator = np.random.default_rng(0)
states = pd.DataFrame(
    {"speed": generator.uniform(0, 30, 1000), "gap": generator.uniform(2, 50, 1000)}
)
ladder = explain.abstractions(lambda s: s["speed"] / 30 - 3 / s["gap"], states=states, batched=True)
print(ladder.best(max_complexity=1.5).describe(typical=1).round(2).to_string())
