"""The tables and figures of `notchcast article`. It needs the `lstm` extra."""

import re
from itertools import islice

from bench.pages import DOCS, main
from notchcast.article.figures import save_figures
from notchcast.article.study import run_study, tables

SEEDS, LSTM_SEEDS = 20, 1


def accuracy_tables(study):
    """All but the last, which has timings, and without the padding meant for a terminal."""
    text = "\n".join(islice(tables(study), 5)).strip()
    return re.sub(r" -+ ", "---", re.sub(" +", " ", text))


def experiments():
    study = run_study(SEEDS, LSTM_SEEDS, print)
    save_figures(study, DOCS / "images")
    return accuracy_tables(study)


if __name__ == "__main__":
    main("article", experiments)
