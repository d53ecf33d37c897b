"""Prints the figures of `label-suspect` in docs/figures.md, beside cleanlab's.

The protocol: for each of five seeds, a tenth of a dataset's spans get another of its labels, drawn evenly.
Every judge is given the same features of each span. cleanlab runs `find_label_issues` with its defaults, on
probabilities from scikit-learn's logistic regression and random forest, in up to five folds by subject.
"""

from functools import partial

import numpy as np
from cleanlab.filter import find_label_issues
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from s2s_host._audit.labels import likelier_labels
from support import in_memory

SEEDS = range(5)
DATASETS = {
    "HAPT": in_memory.hapt,
    "electrode_shift, training": partial(in_memory.electrode_shift, "training"),
    "electrode_shift, all": in_memory.electrode_shift,
    "utd_mhad": in_memory.utd_mhad,
    "emg_3dc": in_memory.emg_3dc,
}


def ours(rows, labels, subjects, sessions):
    return likelier_labels(rows, labels, subjects, sessions) != labels


def cleanlab(model, rows, labels, subjects, _sessions):
    probabilities = np.zeros((len(rows), labels.max() + 1))
    for train, test in GroupKFold(min(5, subjects.max() + 1)).split(rows, labels, subjects):
        model.fit(rows[train], labels[train])
        probabilities[np.ix_(test, model.classes_)] = model.predict_proba(rows[test])
    return find_label_issues(labels, probabilities, n_jobs=1)


JUDGES = {
    "Ours": ours,
    "cleanlab, logistic": partial(
        cleanlab, make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    ),
    "cleanlab, forest": partial(cleanlab, RandomForestClassifier(random_state=0)),
}


def cell(judge, rows, truth, *groups):
    """Found and wrongly accused, then accused with no label changed, in %."""
    shares = []
    for seed in SEEDS:
        labels = in_memory.relabelled(truth, seed)
        accused = judge(rows, labels, *groups)
        shares.append((accused[labels != truth].mean(), accused[labels == truth].mean()))
    found, wrongly = 100 * np.transpose(shares)
    clean = 100 * judge(rows, truth, *groups).mean()
    return f"{found.mean():.0f} ({found.min():.0f}), {wrongly.mean():.1f}, {clean:.1f}"


if __name__ == "__main__":
    print(f"| Dataset | Spans | {' | '.join(JUDGES)} |\n|---|---|{'---|' * len(JUDGES)}")
    for name, read in DATASETS.items():
        table = in_memory.span_table(read())
        cells = " | ".join(cell(judge, *table) for judge in JUDGES.values())
        print(f"| {name} | {len(table[0]):,} | {cells} |", flush=True)
