"""The default encoders, on their real weights."""

import sys

import numpy as np
import pytest

import lexjax
from lexjax.systems import KINDS


@pytest.fixture
def transformers():
    return pytest.importorskip("transformers", reason="needs the extra pretrained")


def test_bert_averages_cls_over_chunks_of_the_words_as_written(transformers, load):
    import torch

    system, text = KINDS["bert"](), "We'll see 2 cats. " * 90 + "Nothing else! " * 30
    data, usable, _ = system.prepare(load(f"subject,label,text\na,ill,{text}\nb,well\n"))
    tokeniser = transformers.AutoTokenizer.from_pretrained(system.text_encoder)
    model = transformers.AutoModel.from_pretrained(system.text_encoder)
    first, *ids, last = tokeniser(text)["input_ids"]
    assert 510 < len(ids) < 1020
    with torch.no_grad():
        states = [model(torch.tensor([[first, *part, last]]))[0] for part in (ids[:510], ids[510:])]
    np.testing.assert_allclose(data[0], np.mean([s[0, 0].numpy() for s in states], 0), atol=1e-4)
    assert usable.tolist() == [True, False]


def test_wav2vec2_pools_every_frame_of_every_piece(transformers, load_audio, write, voice):
    import torch

    audio, system = np.r_[np.tile(voice, 6), np.tile(voice[::-1] / 2, 5)], KINDS["wav2vec2"]()
    cohort = load_audio(write("a.wav", audio))
    model = transformers.AutoModel.from_pretrained(system.speech_encoder)
    with torch.no_grad():
        pieces = (
            torch.tensor((x - x.mean()) / np.sqrt(x.var() + 1e-7)).float()
            for x in np.split(audio, 2)
        )
        outputs = [model(x[None], output_hidden_states=True).hidden_states for x in pieces]
    states = torch.cat([torch.cat(layers) for layers in outputs], dim=1).numpy()
    expected = np.hstack([states.mean(axis=1), states.std(axis=1)])
    np.testing.assert_allclose(system.prepare(cohort).data[0], expected.mean(axis=0), atol=2e-3)
    np.testing.assert_allclose(
        KINDS["wav2vec2"](layer=1).prepare(cohort).data[0], expected[1], atol=2e-3
    )
    with pytest.raises(lexjax.InputError, match="layers 0 to 12"):
        KINDS["wav2vec2"](layer=13).prepare(cohort)


def test_a_folder_without_an_encoder_is_named(transformers, text_cohort, tmp_path):
    with pytest.raises(lexjax.InputError, match="cannot load"):
        lexjax.evaluate(text_cohort(), "bert", text_encoder=tmp_path)


def test_without_the_extra_the_message_has_the_install_command(text_cohort, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(lexjax.InputError, match=r'pip install ".\[pretrained\]"'):
        lexjax.evaluate(text_cohort(), "bert")
