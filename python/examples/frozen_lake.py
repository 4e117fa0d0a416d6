"""Solves Gymnasium's FrozenLake, explains the policy by a few rules, and plays by them."""

import gymnasium
import numpy as np
import pandas as pd

from ibcore import explain

DISCOUNT = 0.99
EPISODES = 300

lake = gymnasium.make("FrozenLake-v1", map_name="8x8", max_episode_steps=2000)
transitions = np.zeros((64, 4, 64))
rewards = np.zeros((64, 4))
for state, outcomes in vars(lake.unwrapped)["P"].items():
    for action, steps in outcomes.items():
        for chance, following, reward, has_ended in steps:
            rewards[state, action] += chance * reward
            transitions[state, action, following] += 0 if has_ended else chance

q = np.zeros((64, 4))
for _ in range(2000):  # value iteration
    q = rewards + DISCOUNT * transitions @ q.max(axis=1)

actions = ["left", "down", "right", "up"]
squares = pd.DataFrame({"row": np.arange(64) // 8, "column": np.arange(64) % 8})
ladder = explain.policy(
    pd.DataFrame(q, columns=actions),
    states=squares,
    transitions=transitions,
    rewards=rewards,
    start=np.eye(64)[0],
    discount=DISCOUNT,
    max_rules=8,
)
chosen = ladder.best(max_rules=4)
print(chosen)
print(f"Expected return {chosen.true_return:.3f}, of an optimal {ladder.optimal_return:.3f}.")

moves = [actions.index(name) for name in chosen.predict(squares)]
total = 0.0
for episode in range(EPISODES):
    state, _ = lake.reset(seed=episode)
    worth = 1.0
    is_over = False
    while not is_over:
        state, reward, has_ended, is_cut_off, _ = lake.step(moves[state])
        total += worth * float(reward)
        worth *= DISCOUNT
        is_over = has_ended or is_cut_off
print(f"Over {EPISODES} episodes in the environment: {total / EPISODES:.3f}.")
