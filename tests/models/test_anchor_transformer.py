from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import cohort_of
from hypothesis import given, settings
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk._utils import imports as extras
from earlyrisk.data.targets import Labels, Target
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.batch import Batch
from earlyrisk.models import AnchorTransformer
from earlyrisk.models.anchor_transformer import network
from earlyrisk.models.anchor_transformer.anchors import STANCES, read_anchors
from earlyrisk.models.anchor_transformer.training import Training
from earlyrisk.models.anchor_transformer.windows import MessageWindows
from earlyrisk.models.policies.base import Rounds

pytestmark = pytest.mark.slow

SMALL = AnchorTransformer("en", anchor="a", stances=STANCES["en"], epochs=8, learning_rate=0.01)
TARGET = Target("classes", ("calm", "against", "busy", "other"), ("against", "other"))
SPANISH = cohort_of({"a": ["No puedo dormir por las noches y estoy muy cansada de todo."]})
LENGTHS = st.lists(st.integers(0, 9), min_size=1, max_size=20)


def batch_of(lengths, messages):
    """A batch of invented messages: 8 values of embedding, then 7 cosines."""
    cohort = cohort_of({f"{number:04}": ["x"] * length for number, length in enumerate(lengths)})
    features = {SMALL.needs().features[0]: np.asarray(messages, np.float32)}
    return replace(Batch.of(cohort, (), er.Encoder()), features=features)


def invented(subjects, seed):
    """Risk shows in the embeddings, and the class on each side in the stances alone."""
    random, classes = np.random.default_rng(seed), np.arange(subjects) % 4
    lengths = random.integers(1, 7, subjects)
    of_post = np.repeat(classes, lengths)
    messages = random.normal(0, 0.2, (len(of_post), 15))
    messages[:, 0] += 2 * (of_post % 2)
    messages[:, 9] += 2 * (of_post // 2)
    return batch_of(lengths, messages), Labels([""] * subjects, np.eye(4)[classes], TARGET)


def learn(model, batch, labels, seed=0):
    learned, _ = model.fit(batch, labels.at_risk, seed)
    return learned | model.fit_classes(learned, batch, labels, seed)


def replay(model, learned, batch, target=TARGET):
    return model.advance_classes(learned, target, batch, [{}] * len(batch.timelines))


@pytest.fixture(scope="module")
def learned():
    return learn(SMALL, *invented(81, 0))  # the last batch is of one


def windows_of(lengths):
    random = np.random.default_rng(sum(lengths))
    rows = random.normal(size=(20, 15)).astype(np.float32)
    starts = random.integers(10, size=len(lengths))
    return MessageWindows(rows, starts, starts + lengths, length=10, anchors=7)


@settings(max_examples=20)
@given(LENGTHS)
def test_the_layer_is_that_of_torch(learned, lengths):
    weights, theirs = network.tensors(learned, "layer"), {}
    names = {"project": "self_attn.in_proj_", "mix": "self_attn.out_proj.", "widen": "linear1."}
    names |= {"narrow": "linear2.", "first_norm": "norm1.", "second_norm": "norm2."}
    for key, weight in weights.items():
        _, name, part = key.split(".")
        theirs[names[name] + part] = weight.t()
    layer = torch.nn.TransformerEncoderLayer(8, 2, SMALL.feed_forward, dropout=0)
    layer.load_state_dict(theirs)
    windows = windows_of(lengths)
    vectors = network.subject_vectors(learned, windows, 2)
    for vector, start, length in zip(vectors, windows.starts, lengths, strict=True):
        messages = torch.tensor(windows.embeddings[start : start + length])
        expected = layer(messages).mean(0).detach() if length else 0
        np.testing.assert_allclose(vector, expected, atol=1e-5)


@given(LENGTHS)
def test_the_statistics_are_those_of_numpy(lengths):
    windows = windows_of(lengths)
    found = np.hstack([windows.anchor_statistics(), windows.stance_statistics()])
    for row, start, length in zip(found, windows.starts, lengths, strict=True):
        anchor, *stances = windows.cosines[start : start + length].T
        series = stances + [1 - (stances[pair] + stances[pair + 1]) / 2 for pair in (0, 2, 4)]
        expected = np.zeros(3 + 36)
        if length:
            expected[:3] = anchor.mean(), anchor.std(), anchor.max()
            expected[3:] = [
                f(values) for f in (np.mean, np.std, np.max, np.median) for values in series
            ]
        np.testing.assert_allclose(row, expected, atol=1e-6)


def test_both_stages_learn_and_the_classes_sum_to_the_score(learned):
    batch, labels = invented(200, 1)  # more windows than a block
    scores, classes, _ = replay(SMALL, learned, batch)
    assert (classes[batch.timelines.last].argmax(1) == labels.shares.argmax(1)).mean() > 0.95
    np.testing.assert_allclose(classes[:, TARGET.alerting].sum(1), scores[:, 0])
    np.testing.assert_allclose(classes.sum(1), 1)
    np.testing.assert_array_equal(scores[:, 1], batch[SMALL.needs().features[0]][:, 8])


def test_soft_labels_are_learned_as_shares():
    batch, hard = invented(64, 0)
    shares = np.array([[0.6, 0.1, 0.2, 0.1], [0.1, 0.6, 0.1, 0.2]])[hard.at_risk.astype(int)]
    model, labels = replace(SMALL, epochs=20), replace(hard, shares=shares)
    learned, _ = model.fit_soft_labels(batch, TARGET.risk(shares), 0)
    learned |= model.fit_classes(learned, batch, labels, 0)
    assert abs(replay(model, learned, batch)[1][batch.timelines.last] - shares).mean() < 0.03


def test_two_classes_need_no_second_stage():
    batch, four = invented(12, 0)
    target = Target("levels", ("low", "high"), ("high",))
    learned = learn(SMALL, batch, Labels(four.subjects, np.eye(2)[four.at_risk * 1], target))
    scores, classes, _ = replay(SMALL, learned, batch, target)
    assert not any(name.startswith("stance") for name in learned)
    np.testing.assert_array_equal(classes, np.column_stack([1 - scores[:, 0], scores[:, 0]]))


@settings(max_examples=25)
@given(st.lists(st.booleans(), min_size=2, max_size=14), st.integers(1, 5), st.data())
def test_a_score_is_of_the_latest_written_messages_alone(learned, written, history, data):
    model, cut = replace(SMALL, history=history), data.draw(st.integers(1, len(written) - 1))
    messages = np.random.default_rng(0).normal(0, 0.5, (len(written), 15)) * np.c_[written]
    early, _, states = replay(model, learned, batch_of([cut], messages[:cut]))
    late, (state,) = model.advance(learned, batch_of([len(written) - cut], messages[cut:]), states)
    for k, score in enumerate(np.vstack([early, late])[:, 0], 1):
        window = messages[:k][written[:k]][-history:]
        expected = 40 / 81
        if len(window):
            expected = replay(SMALL, learned, batch_of([len(window)], window))[0][-1, 0]
        assert score == pytest.approx(expected, abs=1e-5)
    np.testing.assert_allclose(state["window"], window, atol=1e-6)


def test_training_reads_the_same_window():
    messages, labels = np.random.default_rng(0).normal(size=(4, 5, 15)), np.arange(4) < 2
    model = replace(SMALL, history=2)
    whole, _ = model.fit(batch_of([5] * 4, np.vstack(messages)), labels, 0)
    latest, _ = model.fit(batch_of([2] * 4, np.vstack(messages[:, 3:])), labels, 0)
    np.testing.assert_equal(whole, latest)


def test_fits_side_by_side_are_repeatable_and_leave_torch_as_it_was(learned):
    before = torch.get_rng_state(), torch.get_num_threads()
    with ThreadPoolExecutor(2) as workers:
        same, other = workers.map(lambda seed: learn(SMALL, *invented(81, 0), seed), [0, 1])
    np.testing.assert_equal(same, learned)
    assert not np.allclose(other["layer.mix.weight"], learned["layer.mix.weight"], atol=0.01)
    with ThreadPoolExecutor(1) as workers:
        assert workers.submit(torch.get_num_threads).result() == before[1]
    assert torch.get_rng_state().equal(before[0])


@given(st.lists(st.integers(0, 4), min_size=2, max_size=40), st.integers(2, 9), st.booleans())
def test_an_epoch_has_every_subject_and_no_batch_of_one(classes, size, oversample):
    classes, counts = np.array(classes), np.bincount(classes)
    batches = list(Training(1, 1, 1, size, oversample, np.random.default_rng(0)).batches(classes))
    drawn = np.concatenate(batches)
    assert set(drawn) == set(range(len(classes)))
    assert {len(batch) for batch in batches[:-1]} <= {size}
    assert 2 <= len(batches[-1]) <= size + 1
    expected = (counts > 0) * counts.max() if oversample else counts
    assert np.bincount(classes[drawn]).tolist() == expected.tolist()


def test_the_cosine_alerts_in_the_first_round_only():
    timelines = Timelines.of([2, 2, 1])
    signals = {"score": np.r_[0.1, 0.1, 0.1, 0.51, 0.5], "cosine": np.r_[0.51, 0.9, 0.4, 0, 0.5]}
    answers, _ = SMALL.own_policy().answer(Rounds(timelines, timelines.k, timelines.k, signals), [])
    assert answers.tolist() == [True, False, False, True, False]


def test_the_anchors_are_in_the_cohorts_language():
    model = AnchorTransformer().prepare(SPANISH)
    assert model == AnchorTransformer("es", anchor="Me siento deprimido", stances=STANCES["es"])
    german = cohort_of({"a": ["Ich kann nachts nicht schlafen und bin immer sehr müde."]})
    with pytest.raises(er.InputError, match=r"language 'de'.*--set language="):
        AnchorTransformer().prepare(german)
    assert AnchorTransformer("zh").prepare(german).stances == STANCES["zh"]


@pytest.mark.parametrize(
    ("text", "stances"),
    [("\ufeffNo como\r\n", STANCES["es"]), ("# a\nNo como\n\n Sí, hoy \nNo", ("Sí, hoy", "No"))],
)
def test_a_file_of_anchors_is_read_into_the_settings(tmp_path, text, stances):
    (path := tmp_path / "anchors.txt").write_bytes(text.encode())
    model = AnchorTransformer(anchors=path).prepare(SPANISH)
    assert model == AnchorTransformer("es", anchor="No como", stances=stances)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_of_anchors_in_any_usual_encoding(tmp_path, encoding):
    (tmp_path / "anchors.txt").write_text("Tengo depresión y no puedo más\r\n", encoding)
    assert read_anchors(tmp_path / "anchors.txt") == ("Tengo depresión y no puedo más", ())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"# nothing\n", "no sentence"),
        (b"low\nhigh\n", "'high', has no pair"),
        ("low\0é".encode(), "not plain text"),
    ],
)
def test_a_bad_file_of_anchors_is_refused(tmp_path, content, cause):
    if content:
        (tmp_path / "anchors.txt").write_bytes(content)
    with pytest.raises(er.InputError, match=rf"anchors\.txt.*{cause}.*one sentence a line"):
        AnchorTransformer(anchors=tmp_path / "anchors.txt").prepare(SPANISH)


@pytest.mark.parametrize("setting", [{"batch_size": 1}, {"stances": ("a",)}, {"heads": 3}])
def test_a_bad_setting_is_refused(setting):
    with pytest.raises(er.InputError, match=f"The setting {next(iter(setting))} "):
        learn(replace(SMALL, **setting), *invented(8, 0))


def test_the_extra_is_needed_only_at_use(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: name != "torch")
    with pytest.raises(er.InputError, match=r"anchor-transformer needs .*\[torch\]"):
        AnchorTransformer().prepare(SPANISH)


def test_a_roberta_encoder_serves_end_to_end_and_sees_no_message_twice(newcomers, tmp_path):
    seen = []

    class Watched(er.Encoder):
        def encode(self, texts):
            seen.extend(texts := list(texts))
            return super().encode(texts)

    encoder = Watched("sentence-transformers/all-distilroberta-v1")
    few = er.Cohort.from_frame(newcomers.posts.filter(newcomers.timelines.k <= 3), newcomers.labels)
    detector = er.Detector(AnchorTransformer(epochs=10), encoder=encoder).fit(few)
    _, states = detector.advance(cohort_of({"a": ["Nice day 🙂"]}), {})
    run, _ = detector.advance(cohort_of({"a": ["Hello"], "b": ["I feel so depressed"]}), states)
    live = ["Nice day slightly smiling face", "Hello", "I feel so depressed"]
    assert seen == ["I feel depressed", *STANCES["en"], *few.posts["text"], *live]
    assert run.alert[1]
    detector.save(tmp_path)
    last = er.Detector.load(tmp_path).predict(few).score[few.timelines.last]
    assert (last > 0.5).tolist() == [few.labels[subject] for subject in few.subjects]
