"""The analysis of a Ranking Task."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ibcore import io
from ibcore._core import checks
from ibcore.study import _ranking, _statistics, _tables
from ibcore.study._tables import Table

_WHO = {"participant": str}
_GAME = _WHO | {"agent": str, "opponent": str}
_GAME_MORE = {"winner": str, "watched": bool} | dict.fromkeys(
    ["seconds", "agent_rating", "opponent_rating"], float
)
_EVENT = _WHO | {"seconds": float}
_EVENT_MORE = {"shown": str, "time": float, "kind": str}


class RankingStudy:
    """The analysis of a Ranking Task (Dodge et al. 2022), in which people rank agents by skill.

    Each table is a DataFrame or a file, with a column `participant`.

    Args:
        rankings: It has `agent` and `rank`, or else a column of ranks for each agent. It may have
            `condition` and `excluded`.
        truth: The agents in their true order, best first.
        games: The games in the order watched. It has the explaining `agent` and its `opponent`. It
            may have the `winner` (empty for a draw), `seconds`, `agent_rating` and
            `opponent_rating`. If it has `watched`, only games that were seen to their end count.
        events: It has the `seconds` that each event lasted and the explanations `shown`, with "+"
            between them. Timelines also need each one's `time` and `kind`.

    Example:
        Two simulated participants rank three agents, and the second swaps the best two.

        >>> import pandas as pd
        >>> from ibcore import study
        >>> ranks = pd.DataFrame({"participant": ["p1", "p2"], "a": [1, 2], "b": [2, 1], "c": 3})
        >>> found = study.RankingStudy(ranks, truth=["a", "b", "c"])
        >>> found.participants()["loss"].to_dict()
        {'p1': 0, 'p2': 2}
        >>> found.accuracy()["right"].to_dict()
        {'a': 0.5, 'b': 0.5, 'c': 1.0}
    """

    def __init__(
        self,
        rankings: Table,
        truth: Sequence[str],
        *,
        games: Table | None = None,
        events: Table | None = None,
    ) -> None:
        _ranking.misplacements(truth, truth)  # only to check that it lists each agent once
        self.truth = list(map(str, truth))
        table = self._long(rankings)
        ranked = table["participant"].unique().tolist()
        table = _tables.without_excluded(table)
        if table.empty:
            raise ValueError("there is no finished ranking to analyse")
        people = table.groupby("participant", sort=False)
        self.conditions = people["condition"].first() if "condition" in table else None
        self.misplacements = pd.DataFrame(
            [self._misplacements(who, rows) for who, rows in people],
            pd.Index([who for who, _ in people], name="participant"),
            self.truth,
        )
        """How many places too low each participant put each agent, as in Dodge et al., Table 2."""
        self.games = self._of_participants("games", games, _GAME, _GAME_MORE, ranked)
        if "watched" in self.games:
            is_watched = self.games.pop("watched").astype(bool)
            self.games = self.games[is_watched].reset_index(drop=True)
        self.events = self._of_participants("events", events, _EVENT, _EVENT_MORE, ranked)
        for column in self.games.columns.intersection(["agent", "opponent", "winner"]):
            names = _tables.matched(self.games[column], self.truth)
            if column == "winner":  # R writes a draw's empty cell as NA
                gaps = filter(io.is_gap, set(names.dropna()).difference(self.truth))
                names = names.mask(names.isin(list(gaps)))
            self.games[column] = names
            if odd := set(self.games[column].dropna()) - set(self.truth):
                raise ValueError(
                    f"the games' {column} {min(odd)!r} is not among the agents in truth"
                )

    def participants(self) -> pd.DataFrame:
        """Return each one's `loss` and `pigeonhole` score, with what else the tables allow.

        That is their `condition`, the `treatment` that their use of explanations amounts to, their
        `games`, `seconds_a_game`, and the `underdog_wins` that they saw.
        """
        errors = self.misplacements
        games = self.games
        table = pd.DataFrame(
            {"loss": errors.abs().sum(axis=1), "pigeonhole": errors.eq(0).sum(axis=1)}
        )
        if self.conditions is not None:
            table.insert(0, "condition", self.conditions)
        if "shown" in self.events:
            table["treatment"] = _ranking.treatments(self.explanation_time())
        if len(games):
            who = games["participant"]
            table["games"] = who.value_counts().reindex(table.index, fill_value=0)
            if "seconds" in games:
                table["seconds_a_game"] = games["seconds"].groupby(who).mean()
            if "winner" in games:
                places = games[["agent", "opponent", "winner"]].map(self.truth.index, "ignore")
                is_upset = places["winner"] > places[["agent", "opponent"]].min(axis=1)
                table["underdog_wins"] = (
                    is_upset.groupby(who).sum().reindex(table.index, fill_value=0)
                )
        return table

    def resolution(self, by: str = "condition") -> pd.DataFrame:
        """Return the mean `loss`, with Student's 95% interval, by "condition" or by "treatment".

        This is explanation resolution: the lower the loss, the finer the differences people see.

        Args:
            by: "condition" groups participants by what they were assigned, and "treatment" by the
                explanations that they chose to use.
        """
        groups = self._grouped(by)
        count = groups.size()
        loss = groups["loss"].mean()
        half_width = stdtrit(count - 1, 0.975) * groups["loss"].sem()
        worst_loss = len(self.truth) ** 2 // 2  # that of the reversed order
        low = (loss - half_width).clip(lower=0)
        high = (loss + half_width).clip(upper=worst_loss)
        columns = {"participants": count, "loss": loss, "low": low, "high": high}
        pigeonhole = groups["pigeonhole"].mean()
        return pd.DataFrame(columns | {"chance": self.chance_loss, "pigeonhole": pigeonhole})

    def comparison(self, by: str = "condition") -> pd.DataFrame:
        """Compare the mean loss of each two conditions, or treatments.

        The `difference` is the first's less the second's, with Welch's 95% interval from `low` to
        `high`. The `effect_size` is Hedges's g. `p` is from a two-sided permutation test, and
        `p_holm` allows for the number of comparisons. People choose their own treatments, so a
        difference between those need not be caused by them.

        Args:
            by: "condition" or "treatment", as for `resolution`.
        """
        losses = {name: group["loss"].to_numpy(float) for name, group in self._grouped(by)}
        rows = [
            (first, second, *_statistics.difference(losses[first], losses[second]))
            for first, second in itertools.combinations(losses, 2)
        ]
        table = pd.DataFrame(rows, columns=["first", "second", *_statistics.Difference._fields])
        table["p_holm"] = _statistics.holm(table["p"].to_numpy(float))
        table["note"] = np.where(table["p"].isna(), "too few", "")
        return table.set_index(["first", "second"])

    @property
    def chance_loss(self) -> float:
        """The mean loss of a ranking that is guessed."""
        return _ranking.chance_loss(len(self.truth))

    @property
    def sd(self) -> float:
        """The standard deviation of the loss within conditions; NaN if none has two people."""
        losses = self._grouped("condition")["loss"]
        freedom = int((losses.size() - 1).sum())
        if not freedom:
            return np.nan
        sum_of_squares = (losses.var() * (losses.size() - 1)).sum()
        return float(np.sqrt(sum_of_squares / freedom))

    def accuracy(self) -> pd.DataFrame:
        """Return, for each agent, the share who placed it `right`, and its mean `loss`."""
        errors = self.misplacements
        table = pd.DataFrame({"right": errors.eq(0).mean(), "loss": errors.abs().mean()})
        return table.rename_axis("agent")

    def ratings(self) -> pd.DataFrame:
        """Return each participant's mean 1 to 5 rating of each agent."""
        given = [
            self.games[["participant", side, f"{side}_rating"]].set_axis(
                ["participant", "agent", "rating"], axis=1
            )
            for side in ("agent", "opponent")
            if f"{side}_rating" in self.games
        ]
        if not given:
            raise ValueError("the games have no column agent_rating or opponent_rating")
        means = pd.concat(given).groupby(["participant", "agent"])["rating"].mean().unstack()
        return means.reindex(index=self.misplacements.index, columns=self.truth)

    def implied_ranking(self) -> pd.DataFrame:
        """Return the agents by their mean `rating`, with that `rank` and the `true_rank`."""
        table = self.ratings().mean().rename_axis("agent").to_frame("rating")
        table["rating"] = _statistics.without_rounding(table["rating"])
        table["rank"] = table["rating"].rank(ascending=False)
        return table.assign(true_rank=np.arange(len(table)) + 1).sort_values("rank", kind="stable")

    def explanation_time(self) -> pd.DataFrame:
        """Return the seconds for which each participant had each explanation on screen."""
        if "shown" not in self.events:
            raise ValueError("the events have no column shown")
        names = self.events["shown"].fillna("").map(lambda text: text.split("+"))
        each = self.events.assign(shown=names).explode("shown")
        seconds = (
            each.groupby(["participant", each["shown"].str.strip()])["seconds"].sum().unstack()
        )
        seconds = seconds.drop(columns="", errors="ignore").rename_axis(columns=None)
        return seconds.reindex(self.misplacements.index).fillna(0)

    def paths(self) -> pd.DataFrame:
        """Return each participant's pairings in order, as true ranks, and what `changed`."""
        table = self.games[["participant"]].copy()
        for side in ("agent", "opponent"):
            table[side] = self.games[side].map(self.truth.index) + 1
        steps = table.groupby("participant")[["agent", "opponent"]].diff()
        is_new_agent = steps["agent"].ne(0).to_numpy()
        is_new_opponent = steps["opponent"].ne(0).to_numpy()
        kinds = np.select(
            [is_new_agent & is_new_opponent, is_new_agent, is_new_opponent],
            ["both", "agent", "opponent"],
            default="neither",
        )
        return table.assign(changed=pd.Series(kinds, table.index).where(steps["agent"].notna()))

    def _grouped(self, by: str) -> Any:
        table = self.participants()
        if checks.one_of("by", by, ("condition", "treatment")) not in table:
            table[by] = "all"
        return table.groupby(table[by].fillna(_ranking.NONE))

    def _long(self, rankings: Table) -> pd.DataFrame:
        more = {"condition": str, "excluded": bool}
        if _tables.has_column(rankings, "rank"):
            return _tables.columns(rankings, _WHO | {"agent": str, "rank": float}, more)
        names = {_tables.key(name): name for name in self.truth}
        wide = _tables.columns(rankings, _WHO | dict.fromkeys(names, float), more)
        long = wide.melt(wide.columns.difference(list(names)), var_name="agent", value_name="rank")
        return long.assign(agent=long["agent"].map(names))

    def _misplacements(self, who: str, rows: pd.DataFrame) -> np.ndarray:
        try:
            if rows["rank"].duplicated().any():
                raise ValueError("two agents have one rank, or there are two rankings")
            return _ranking.misplacements(rows.sort_values("rank")["agent"], self.truth)
        except ValueError as error:
            raise ValueError(f"participant {who}: {error}") from None

    def _of_participants(
        self,
        name: str,
        table: Table | None,
        required: _tables.Kinds,
        optional: _tables.Kinds,
        ranked: list[str],
    ) -> pd.DataFrame:
        """Return the rows of those whose ranking counts, and report those who gave none."""
        given = pd.DataFrame(columns=list(required)) if table is None else table
        frame = _tables.columns(given, required, optional)
        frame["participant"] = who = _tables.matched(frame["participant"], ranked)
        strangers = who[~who.isin(ranked)]
        people = io.quoted(strangers.unique().tolist())
        are_all_strangers = not who.empty and len(strangers) == len(who)
        if are_all_strangers and not isinstance(table, pd.DataFrame):
            raise ValueError(
                f"{table}: none of its participants, {people}, is in the rankings, which have "
                f"{io.quoted(ranked)}: call them the same in both"
            )
        if len(strangers):
            io.LOG.info("Left out %s %s of %s, who gave no ranking.", len(strangers), name, people)
        return frame[who.isin(self.misplacements.index)].reset_index(drop=True)
