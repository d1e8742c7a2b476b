"""Label accounts by hashtags and bios, and delete the keywords. It knows English alone."""

from pathlib import Path

import pandas as pd

RISK = r"\w*depress\w*|\w*suicid\w*|self.?harm\w*|kill myself|want to die|end my life|mdd"

posts, subjects = pd.read_csv("data/posts.csv"), pd.read_csv("data/subjects.csv", index_col=0)
text = posts["text"].str.normalize("NFKC").str.lower()


def share(pattern: str) -> pd.Series:
    return text.str.contains(pattern).groupby(posts["subject"]).mean().reindex(subjects.index)


reports = subjects["bio"].str.contains(rf"\b(?:{RISK})\b", case=False)
at_risk = (share(r"#(?:\w*depress|suicid)") > 0) & reports
control = (share(r"#happ") > 0) & (share(rf"\b(?:{RISK})\b") == 0) & ~reports
is_active = posts.groupby("subject").size().reindex(subjects.index) >= 50
kept = (at_risk | control) & is_active & (share("https?://") <= 0.5)
Path("out/study").mkdir()
at_risk.astype("Int8").where(kept).rename("label").to_csv("out/study/labels.csv")
posts = posts[posts["subject"].map(kept)]
masked = posts["text"].str.replace(rf"(?i) ?#?\b(?:{RISK}|happy\w*|happiness)\b", "", regex=True)
posts.assign(text=masked).to_parquet("out/study/posts.parquet")
