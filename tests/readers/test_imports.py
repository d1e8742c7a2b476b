import subprocess
import sys

import earlyrisk as er


def test_every_public_name_is_found():
    assert [getattr(er, name).__name__ for name in er.__all__] == dir(er)


def test_a_plain_table_is_read_without_the_slow_imports(tmp_path):
    (tmp_path / "posts.csv").write_text("subject,text,label\na,x,1\n")
    script = "import sys, earlyrisk; earlyrisk.read('posts.csv'); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    slow = {"chardet", "huggingface_hub", "jinja2", "lxml", "rich", "scipy", "sklearn"}
    assert slow & set(imported.split()) == set()
