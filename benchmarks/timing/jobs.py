"""Each feature, through each interface, beside what a researcher would otherwise run."""

from dataclasses import dataclass

from timing.measuring import Setting, Side, command, plain, python, rival
from timing.peers import TASK, posting, rehearsing


@dataclass(frozen=True)
class Job:
    name: str
    #: The writer of `data`, in `inputs`.
    input: str
    #: Small and large. Ten times the large is run too.
    sizes: tuple[int, int]
    sides: list[Side]
    #: A table in `out` that must have as many rows from every side.
    result: str | None = None
    #: Run once, off the clock, on a small cohort in `training`.
    before: tuple[Side, ...] = ()
    training: tuple[str, int] = ("tables.training", 300)
    setting: Setting = plain


def _reading(name: str, input: str, large: int, *rivals: Side, data: str = "data") -> Job:
    ours = [
        command(f"convert {data} --out out/posts.parquet"),
        python(f"er.convert('{data}', 'out/posts.parquet')"),
    ]
    return Job(f"read {name}", input, (1000, large), [*ours, *rivals], "posts.parquet")


def _evaluating(
    model: str, input: str, sizes: tuple[int, int], other: Side, *, folds: bool = True
) -> Job:
    """One split, as the rivals make: five folds, or else a fifth held out."""
    flag, keyword = ("--folds 5", "folds=5") if folds else ("--holdout 0.2", "holdout=0.2")
    ours = [
        command(f"evaluate data --model {model} {flag} --repeats 1 --permutations 0 --out out"),
        python(
            f"er.evaluate(er.read('data'), '{model}', {keyword}, repeats=1, permutations=0)"
            ".write('out')"
        ),
    ]
    return Job(f"evaluate {model}", input, sizes, [*ours, other], "run.csv" if folds else None)


def _training(model: str, input: str, sizes: tuple[int, int], name: str, script: str) -> Job:
    sides = [
        command(f"train data --model {model} --out out/detector"),
        python(f"er.Detector('{model}').fit(er.read('data')).save('out/detector')"),
        rival(name, f"{script} train data out/model"),
    ]
    return Job(f"train {model}", input, sizes, sides)


def _trained(model: str, script: str) -> tuple[Side, ...]:
    ours = command(f"train training --model {model} --out detector")
    return ours, rival("", f"{script} train training model")


_LOADED = "er.Detector.load('detector')"
_PREDICTING = [
    command("predict detector data --out out/run.csv"),
    python(f"{_LOADED}.predict_to('out/run.csv', er.scan('data'))"),
]
_SKLEARN, _ST = "scikit-learn", "sentence-transformers"
_EMBEDDING = _trained("evidence", "mean_embedding")
_OPENVINO = rival("", "backends export")

READING = [
    _reading(
        "CSV",
        "tables.by_time",
        100_000,
        rival("pandas", "read_table data/posts.csv"),
        rival("polars, checking nothing", "read_polars data/posts.csv"),
    ),
    _reading(
        "JSON Lines", "tables.json_lines", 50_000, rival("pandas", "read_table data/posts.jsonl")
    ),
    _reading(
        "Excel", "tables.workbook", 10_000, rival("pandas, calamine", "read_table data/posts.xlsx")
    ),
    _reading("eRisk", "releases.erisk", 55_000, rival("lxml, pandas", "read_files erisk")),
    _reading(
        "MentalRiskES",
        "releases.mentalriskes",
        20_000,
        rival("json, pandas", "read_files mentalriskes"),
    ),
    _reading("Telegram", "exports.telegram", 50_000, rival("json, pandas", "read_files telegram")),
    _reading(
        "Instagram", "exports.instagram", 10_000, rival("json, pandas", "read_files instagram")
    ),
    _reading("Reddit", "exports.reddit", 30_000, rival("pandas", "read_files reddit")),
    Job(
        "read WhatsApp",
        "exports.whatsapp",
        (1000, 50_000),
        [
            command("convert data --author 'Person 1' --out out/posts.parquet"),
            python("er.convert('data', 'out/posts.parquet', author='Person 1')"),
            rival("re, pandas", "read_files whatsapp"),
        ],
        "posts.parquet",
    ),
    Job(
        "read a dump",
        "exports.dump",
        (1000, 100_000),
        [
            command("convert data/RC.zst --authors authors.txt --out out/posts.parquet"),
            python(
                "names = open('authors.txt').read().split()\n"
                "er.convert('data/RC.zst', 'out/posts.parquet', author=names)"
            ),
            rival("orjson, pandas", "read_files dump"),
        ],
        "posts.parquet",
    ),
]

PREPARING = [
    Job(
        "--help",
        "tables.chat",
        (1, 0),
        [command("--help"), rival("importing pandas", "tables")],
    ),
    Job(
        "inspect",
        "tables.forum",
        (1000, 10_000),
        [
            command("inspect data"),
            python("print(er.inspect(er.read('data')))"),
            rival("pandas, scikit-learn", "inspection"),
        ],
    ),
    Job(
        "pseudonymise",
        "tables.named",
        (1000, 20_000),
        [
            command("convert data --pseudonymise key --out out/clean"),
            python("er.convert('data', 'out/clean', pseudonymise='key')"),
            rival("phonenumbers, re", "pseudonymising"),
        ],
    ),
    Job(
        "select",
        "tables.tagged",
        (3000, 20_000),
        [
            command("select data --out out/study"),
            python("er.select('data').write('out/study')"),
            rival("pandas, re", "selecting"),
        ],
        "study/labels.csv",
    ),
    Job(
        "features",
        "tables.forum",
        (300, 3000),
        [
            command("features data --out out/features.csv"),
            python("er.feature_table(er.read('data')).write_csv('out/features.csv')"),
            rival("Empath, TextBlob", "forest features"),
        ],
        "features.csv",
    ),
    Job(
        "score",
        "tables.run",
        (15_000, 500_000),
        [
            command("score data/run.csv --labels data/labels.csv --json"),
            python(
                "import polars as pl\n"
                "labels = pl.read_csv('data/labels.csv', infer_schema=False)\n"
                "print(er.score(er.read_run('data/run.csv'), dict(labels.iter_rows())))"
            ),
            rival("pandas, scikit-learn", "scoring"),
        ],
    ),
    Job(
        "score, with intervals",
        "tables.run",
        (15_000, 500_000),
        [
            command("score data/run.csv --labels data/labels.csv"),
            rival("pandas, scikit-learn, without", "scoring"),
        ],
    ),
    Job(
        "purge",
        "tables.cached",
        (1000, 10_000),
        [
            command("purge out data --subject subject0x1"),
            python("er.purge('out', er.read('data'), 'subject0x1')"),
            rival("sqlite3", "purging"),
        ],
    ),
    Job(
        "reviews",
        "databases.reviewed",
        (10, 300),
        [command("reviews data/live.sqlite --out out/labels.csv"), rival("sqlite3", "reviews")],
        "labels.csv",
    ),
    Job(
        "download",
        "tables.chat",
        (1, 0),
        [
            command("download --out out/models"),
            python("er.download('out/models')"),
            rival("a copy, unconverted", "copying"),
        ],
    ),
]

WITHOUT_ENCODER = [
    _evaluating("tfidf", "tables.forum", (300, 3000), rival(_SKLEARN, "tfidf evaluate")),
    _training("tfidf", "tables.forum", (300, 5000), _SKLEARN, "tfidf"),
    Job(
        "predict tfidf",
        "tables.forum",
        (300, 10_000),
        [*_PREDICTING, rival(_SKLEARN, "tfidf predict")],
        "run.csv",
        _trained("tfidf", "tfidf"),
    ),
    Job(
        "check tfidf",
        "tables.forum",
        (300, 3000),
        [
            command("check data --model tfidf"),
            python("print(er.check('tfidf', er.read('data')))"),
            rival(f"{_SKLEARN}, one evaluation", "tfidf evaluate"),
        ],
    ),
    _evaluating("ss3", "tables.forum", (300, 3000), rival("PySS3", "ss3")),
    _evaluating(
        "feature-forest", "tables.forum", (100, 300), rival("Empath, TextBlob", "forest evaluate")
    ),
    _evaluating("doc2vec", "tables.forum", (100, 300), rival("gensim", "doc2vec"), folds=False),
    _evaluating(
        "multimodal-cnn", "tables.chat", (100, 200), rival("gensim, torch", "cnn"), folds=False
    ),
    Job(
        "words",
        "tables.forum",
        (300, 5000),
        [
            command("words detector tired --among data"),
            python(f"print(er.nearest_words({_LOADED}, 'tired', er.read('data')))"),
            rival("gensim", "words ask"),
        ],
        before=(
            command("train training --model multimodal-cnn --use text --out detector"),
            rival("", "words train"),
        ),
    ),
]

WITH_ENCODER = [
    Job(
        "encode",
        "tables.chat",
        (30, 500),
        [
            python("er.Encoder().encode(er.read('data').posts['text'])"),
            rival(f"{_ST}, OpenVINO int8", "backends encode"),
        ],
        before=(_OPENVINO,),
    ),
    _evaluating("evidence", "tables.chat", (100, 500), rival(_ST, "mean_embedding evaluate")),
    Job(
        "demo",
        "tables.demo",
        (150, 0),
        [command("demo --out out"), rival(f"{_ST}, one model", "mean_embedding evaluate")],
    ),
    _training("evidence", "tables.chat", (100, 500), _ST, "mean_embedding"),
    Job(
        "predict evidence",
        "tables.chat",
        (30, 500),
        [*_PREDICTING, rival(_ST, "mean_embedding predict")],
        "run.csv",
        _EMBEDDING,
    ),
    _evaluating(
        "anchor-transformer",
        "tables.chat",
        (100, 200),
        rival(f"{_ST}, torch", "transformer"),
        folds=False,
    ),
    Job(
        "symptoms",
        "tables.chat_and_anchors",
        (30, 300),
        [
            command("symptoms data --out out"),
            python("er.symptoms(er.read('data')).write('out')"),
            rival(_ST, "symptoms"),
        ],
        "profile.csv",
    ),
    Job(
        "explain",
        "tables.one_timeline",
        (30, 200),
        [
            command("explain detector data --subject one --out out/page.html"),
            python(f"{_LOADED}.explain(er.read('data'), 'one').write_html('out/page.html')"),
            rival(f"{_ST}, matplotlib", "explaining"),
        ],
        before=_EMBEDDING,
    ),
    Job(
        "serve",
        "tables.chat",
        (32, 100),
        [
            command("serve detector --db out/live.sqlite --port 0", "HTTP"),
            rival(f"FastAPI, {_ST}", "web_service"),
        ],
        before=_EMBEDDING[:1],
        setting=posting,
    ),
    Job(
        "campaign",
        "tables.chat",
        (60, 300),
        [
            command(f"campaign run detector --task {TASK} --country ESP --url URL --journal out/j"),
            python(
                "import os, earlyrisk.campaign as campaign\n"
                f"campaign.run_campaign({{'{TASK}': ['detector']}}, url=os.environ['URL'], "
                "journal='out/j', country='ESP')"
            ),
            rival(f"httpx, {_ST}", "campaign_client URL 1 shared"),
        ],
        before=_EMBEDDING[:1],
        setting=rehearsing,
    ),
    Job(
        "predict pictures",
        "pictures.photos",
        (1, 6),
        [*_PREDICTING, rival("VGG16 in torch", "vgg16")],
        before=(command("train training --use images --out detector"),),
        training=("pictures.training", 30),
    ),
    Job(
        "pictures",
        "pictures.photos",
        (1, 6),
        [
            command("pictures detector data --out out/degrees.csv"),
            python(f"er.picture_degrees({_LOADED}, er.read('data')).write_csv('out/degrees.csv')"),
            rival("VGG16 in torch", "vgg16"),
        ],
        before=(command("train training --model multimodal-cnn --use images --out detector"),),
        training=("pictures.training", 30),
    ),
]

JOBS = [*READING, *PREPARING, *WITHOUT_ENCODER, *WITH_ENCODER]

#: The whole job on real cohorts.
HEADLINE = Job(
    "headline",
    "",
    (0, 0),
    [
        command("evaluate data --out out", "earlyrisk"),
        rival(f"{_ST}, OpenVINO int8", "mean_embedding evaluate openvino"),
    ],
    "run.csv",
    before=(_OPENVINO,),
)
