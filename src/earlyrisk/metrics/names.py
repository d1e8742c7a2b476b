"""What each metric is called in a table, and which way is better."""

import re

_TITLES = {
    "auc": "AUC",
    "auc_within_corpora": "AUC within corpora",
    "average_precision": "Average precision",
    "brier": "Brier score",
    "rmse": "RMSE",
    "pearson": "Pearson r",
    "precision": "Precision",
    "recall": "Recall",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "f1": "F1",
    "alert_macro_f1": "Macro F1, at risk or not",
    "accuracy": "Accuracy",
    "macro_precision": "Macro P",
    "macro_recall": "Macro R",
    "macro_f1": "Macro F1",
    "micro_precision": "Micro P",
    "micro_recall": "Micro R",
    "micro_f1": "Micro F1",
    "graded_precision": "Graded P",
    "graded_recall": "Graded R",
    "graded_f": "Graded F",
    "likeliest_macro_f1": "Likeliest class: macro F1",
    "likeliest_accuracy": "Likeliest class: accuracy",
    "likeliest_graded_f": "Likeliest class: graded F",
    "false_alerts_per_1000": "False alerts/1,000 posts",
    "latency_tp": "Median k of true alerts",
    "days_before_tp": "Median days before assessment",
    "days_before_alert_all": "Median days, if all were alerted at once",
    "speed": "Speed",
    "f_latency": "Latency-weighted F1",
}
_FAMILIES = {
    r"erde(\d+)": r"ERDE\1",
    r"p(\d+)": r"P@\1",
    r"p(\d+)_released": r"P@\1 as released",
    r"p(\d+)_corrected": r"P@\1 corrected",
    r"ndcg(\d+)": r"NDCG@\1",
    r"rmse_(.+)": r"RMSE of \1",
    r"pearson_(.+)": r"Pearson r of \1",
}


def title_of(key: str) -> str:
    """Return the title of a metric, or "" if the key names none."""
    for pattern, title in _FAMILIES.items():
        if found := re.fullmatch(pattern, key):
            return found.expand(title)
    if (found := re.fullmatch(r"(.+)_k(\d+)", key)) and (title := title_of(found[1])):
        return f"{title} at k = {found[2]}"
    if title := _TITLES.get(key.removesuffix("_c"), ""):
        return f"{title} of contexts" if key.endswith("_c") else title
    return ""


def is_a_cost(key: str) -> bool:
    """Whether a lower value of this metric is better."""
    return key.startswith(("erde", "rmse", "brier", "latency", "false_alerts"))
