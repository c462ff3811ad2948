"""Simulated vectors, and the heads and searches as a user of scikit-learn writes them."""

from typing import Any

import numpy as np

from benchmarks.harness import CORES, Job

C_OF = {"rbf-svc": 1.0, "linear-svc": 0.1, "logistic": 1.0, "kernel ridge": 1.0}
GRID = 0.01, 0.1, 1, 10, 100


def features(head: str, subjects: int = 545) -> tuple[np.ndarray, np.ndarray]:
    """Correlated columns, as many as `svm` or `egemaps` has, and labels that they half explain."""
    rng, width = np.random.default_rng(0), 32 if head == "linear-svc" else 88
    causes = rng.normal(size=(subjects, 12))
    x = causes @ rng.normal(size=(12, width)) + 2 * rng.normal(size=(subjects, width))
    return np.float32(x / x.std(axis=0)), causes[:, 0] + 0.7 * rng.normal(size=subjects) > 0


def label_vectors(head: str, count: int) -> tuple[np.ndarray, np.ndarray]:
    x, labels = features(head, 436)
    orders = np.array([np.random.default_rng(i).permutation(labels) for i in range(count)])
    return x, np.float32(orders) - 0.5 if head == "kernel ridge" else orders


def _svc(head: str) -> Any:
    from sklearn.svm import SVC

    return SVC(kernel=head.removesuffix("-svc"), C=C_OF[head])


def fits(head: str, count: int) -> Job:
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)
    (x, labels), penalties = label_vectors(head, count), np.logspace(5, -2, 15)
    if head == "kernel ridge":  # it too can share a factorisation among labels
        ridges = [KernelRidge(each, kernel="rbf", gamma=1 / x.var() / 88) for each in penalties]
        return Job(
            lambda: [each.fit(x, labels.T) for each in ridges],
            lambda fitted: np.transpose([each.predict(x) for each in fitted]),
        )
    make = LogisticRegression if head == "logistic" else lambda: _svc(head)
    return Job(
        lambda: [make().fit(x, own) for own in labels],
        lambda fitted: np.array([each.decision_function(x) for each in fitted]),
    )


def _scaled(head: str) -> Any:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), _svc(head))


def permutation_test(head: str, count: int, x: np.ndarray, labels: np.ndarray) -> Job:
    from sklearn.model_selection import StratifiedKFold, permutation_test_score

    folds = StratifiedKFold(shuffle=True, random_state=0)
    options = {"cv": folds, "n_permutations": count, "scoring": "f1_macro", "n_jobs": CORES}
    return Job(lambda: permutation_test_score(_scaled(head), x, labels, **options)[::2], _dismiss)


def search(seeds: int, x: np.ndarray, labels: np.ndarray) -> Job:
    from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_val_score

    grid = GridSearchCV(_scaled("rbf-svc"), {"svc__C": GRID}, scoring="f1_macro")
    folds = RepeatedStratifiedKFold(n_repeats=seeds, random_state=0)
    return Job(lambda: [cross_val_score(grid, x, labels, cv=folds, n_jobs=CORES).mean()], _dismiss)


def _dismiss(answer: Any) -> Any:
    """Or this process would wait five minutes for joblib's idle ones."""
    from joblib.externals.loky import get_reusable_executor

    get_reusable_executor(reuse=True).shutdown()
    return answer


def same_finding(ours: np.ndarray, theirs: np.ndarray) -> str:
    """Each is a macro-F1, and any p."""
    report = f"macro-F1 {theirs[0]:.3f} against our {ours[0]:.3f}"
    if abs(ours[0] - theirs[0]) > 0.05 or np.any((ours[1:] < 0.05) != (theirs[1:] < 0.05)):
        raise AssertionError(f"the two sides did not find the same: {report}")
    return report
