"""Sequences, text and the command."""

import shutil
import subprocess
import sys

import kiln
import numpy as np
import pytest
from kiln.llm import Sampling

from tests.llm import folders

PROMPTS = [folders.tokens(count) for count in (1, 7, 32, 33, 70)]
CHAT = [{"role": "user", "content": "fire the kiln, s'il vous plaît"}]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made") / "tiny-0.1"
    reference, tokenizer = folders.make(folder), folders.add_tokenizer(folder)
    assert command("compile", folder.name, cwd=folder.parent).returncode == 0
    return folder, folder.parent / "tiny-0.1.so", reference, tokenizer


def command(*words, **options):
    return subprocess.run([sys.executable, "-m", "kiln", *words], capture_output=True, text=True, **options)


def answers(model, prompts, **options):
    found = [[] for _ in prompts]
    for index, token in model.generate_tokens(prompts, end_tokens=(), **options):
        found[index].append(token)
    return found


@pytest.mark.parametrize("cache_tokens", [128, 256, 4096])
def test_a_batch_of_any_size_gives_the_greedy_tokens(made, cache_tokens):
    _, artifact, reference, _ = made
    model = kiln.llm.load(artifact, cache_tokens=cache_tokens)
    assert answers(model, PROMPTS, max_tokens=40) == [folders.greedy(reference, prompt, 40) for prompt in PROMPTS]
    assert model.cache.free_pages == model.cache.pages


def test_forks_share_pages_and_then_part(made):
    _, artifact, reference, _ = made
    cache = kiln.llm.load(artifact).cache
    parent = cache.add()
    parent.prefill(PROMPTS[-1], rows=0)
    forks = [parent.fork(), parent.fork(), parent]
    assert cache.pages - cache.free_pages == 3

    cache.decode(forks, [5, 6, 7])
    forks[0].truncate(40)
    logits = cache.decode(forks, [8, 9, 10])

    histories = [[*PROMPTS[-1][:40], 8], [*PROMPTS[-1], 6, 9], [*PROMPTS[-1], 7, 10]]
    assert folders.error(logits, np.stack([folders.logits_of(reference, ids)[-1] for ids in histories])) < 1e-5
    assert cache.pages - cache.free_pages == 5
    del parent, forks
    assert cache.free_pages == cache.pages


def test_what_is_refused_loses_no_sequence(made):
    _, artifact, reference, _ = made
    cache = kiln.llm.load(artifact, cache_tokens=96).cache
    first, second, closed = cache.add(), cache.add(), cache.add()
    first.prefill(PROMPTS[2])
    second.prefill(PROMPTS[2][::-1])
    closed.close()
    for kind, message, call in [
        (
            MemoryError,
            "needs 2 more of its 3 pages of 32 tokens, and can have 1",
            lambda: cache.decode([first, second], [3, 4]),
        ),
        (MemoryError, "the cache is full", lambda: first.prefill([3] * 33)),
        (ValueError, "the context is full.*161.*160", lambda: first.prefill([3] * 129)),
        (ValueError, "twice", lambda: cache.decode([first, first], [3, 4])),
        (ValueError, "closed", lambda: cache.decode([first, closed], [3, 4])),
        (ValueError, "cannot keep 33 of 32", lambda: first.truncate(33)),
        (IndexError, "-1 is not in a vocabulary of 301", lambda: first.prefill([3, -1])),
        (IndexError, "4294967299", lambda: first.prefill([2**32 + 3])),
        (TypeError, "integers", lambda: first.prefill([3.5])),
    ]:
        with pytest.raises(kind, match=message):
            call()
        assert (len(first), len(second), cache.free_pages) == (32, 32, 1)
    assert folders.error(cache.decode([first], [3]), folders.logits_of(reference, [*PROMPTS[2], 3])[-1:]) < 1e-5


def test_ctrl_c_stops_a_prefill_and_takes_it_back(made):
    cache = kiln.llm.load(made[1], chunk_tokens=10).cache
    sequence = cache.add()

    def interrupt(_frame, event, _argument):
        if event == "line" and cache.free_pages == cache.pages - 2:
            raise KeyboardInterrupt
        return interrupt

    sys.settrace(interrupt)
    with pytest.raises(KeyboardInterrupt):
        sequence.prefill(folders.tokens(150))
    assert (len(sequence), cache.free_pages) == (0, cache.pages)


def test_a_seed_decides_the_tokens_whatever_the_batch(made):
    model = kiln.llm.load(made[1])

    def sampled(prompts, seed):
        return answers(
            model, prompts, max_tokens=20, sampling=Sampling(temperature=1.5, top_k=50, top_p=0.95, seed=seed)
        )

    batch = sampled(PROMPTS, 7)
    assert batch == [sampled([prompt], 7 + index)[0] for index, prompt in enumerate(PROMPTS)]
    assert batch != sampled(PROMPTS, 8)
    assert sampled(PROMPTS, None) != sampled(PROMPTS, None)


def continuation(reference, tokenizer, ids, count):
    new = folders.greedy(reference, ids, count)
    return tokenizer.decode(new[: [*new, 1].index(1)], skip_special_tokens=True)


def test_text_comes_in_whole_characters(made):
    _, artifact, reference, tokenizer = made
    model = kiln.llm.load(artifact)
    pieces = list(model.generate(CHAT, max_tokens=90))
    ids = tokenizer.encode("<s>user: fire the kiln, s'il vous plaît</s><s>assistant:")
    assert "".join(pieces) == continuation(reference, tokenizer, ids, 90)
    assert len(pieces) > 10
    assert model.generate_batch(["the clay", CHAT], max_tokens=90)[1].text == "".join(pieces)


def test_an_end_token_or_a_closed_stream_frees_the_pages(made):
    _, artifact, reference, _ = made
    model = kiln.llm.load(artifact)
    expected = folders.greedy(reference, PROMPTS[1], 9)
    steps = model.generate_tokens([PROMPTS[1]], end_tokens={expected[-1]})
    assert [token for _, token in steps] == expected[: expected.index(expected[-1]) + 1]
    stream = model.generate("the kiln")
    next(stream)
    assert model.cache.free_pages < model.cache.pages
    stream.close()
    assert model.cache.free_pages == model.cache.pages


def test_a_long_prompt_gets_the_room_that_is_left(made):
    model = kiln.llm.load(made[1])
    prompts = ["é" * 78, "é" * 70]
    assert [(len(it.tokens), it.has_ended) for it in model.generate_batch(prompts, end_tokens=())] == [
        (5, False),
        (21, False),
    ]
    with pytest.raises(ValueError, match="room for 5 tokens after this prompt, not 6"):
        model.generate_tokens([[3] * 156], max_tokens=6)


def test_a_template_that_refuses_is_an_error(made):
    model = kiln.llm.load(made[1])
    model.tokenizer.chat_template = "{{ raise_exception('no system messages') }}"
    with pytest.raises(ValueError, match="refuses the messages: no system messages"):
        model.generate(CHAT)


def test_the_command_prints_the_continuation_alone(made, tmp_path):
    folder, artifact, reference, tokenizer = made
    expected = continuation(reference, tokenizer, tokenizer.encode("the kiln"), 12) + "\n"
    for source in (folder, shutil.copy(artifact, tmp_path)):
        done = command("generate", source, "--prompt", "the kiln", "--max-tokens", "12")
        assert (done.returncode, done.stderr) == (0, "")
        assert done.stdout.splitlines() == expected.splitlines()


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--top-k", "2"], 2, "need a --temperature"),
        (["--prompt", b"caf\xe9"], 1, "not valid UTF-8"),
        (["--top-p", "2"], 2, "top_p"),
        (["--quantize", "int8"], 2, "compiled already"),
        (["--cache-tokens", "1"], 1, "cache is full"),
    ],
)
def test_the_command_names_what_is_wrong(made, words, status, message):
    done = command("generate", made[1], "--prompt", "é" * 30, *words)
    assert (done.returncode, done.stdout) == (status, "")
    assert done.stderr.startswith("error: ")
    assert message in done.stderr
