"""The forms that a name takes in scripts without spaces or capitals."""

from earlyrisk.redaction.words import WORDS

_TITLES = ["先生", "小姐", "女士", "太太", "老师", "老師", "医生", "醫生", "同学", "同學", "阿姨"]
_TITLES += ["经理", "經理", "哥", "姐"]
_LONGEST_FIRST = sorted(WORDS["chinese"], key=lambda word: (-len(word), word))


def forms_of(run: str) -> set[str]:
    """Return a run of a display name, the names within it, and the usual ways to address them."""
    forms = {run}
    for word in _LONGEST_FIRST:
        if len(run) > 3:  # as in 同事王小明
            run = run.removeprefix(word).removesuffix(word)
    forms.add(run)
    if len(run) in (3, 4):
        forms.add(run[-2:])
    if len(run) > 1 and run[0] in WORDS["surnames"] and run not in WORDS["chinese"]:
        forms |= {run[:3], f"老{run[0]}", f"小{run[0]}", *(run[0] + title for title in _TITLES)}
    return {form for form in forms if len(form) > 1} - WORDS["chinese"]
