import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medcls import MedclsError
from medcls.data import Document
from medcls.models.backbones import load_backbone
from medcls.prompts.encoding import Prompter, Prompts
from medcls.prompts.template import Template
from medcls.recipe import load_recipe


@pytest.fixture(scope="module")
def backbone(checkpoint):
    return load_backbone(checkpoint())


def encode(backbone, template, documents, max_length=64, slot="mask"):
    special = backbone.special | {"slot": backbone.special[slot]}
    parsed = Template.parse(template, needs_slot=False)
    return Prompts(Prompter(parsed, backbone.tokenizer, special, max_length), documents)


def spell(backbone, prompt):
    return "".join(backbone.tokenizer.id_to_token(token).removeprefix("##") for token in prompt.tokens)


def abstract(*sentences, title=""):
    return Document("1", sentences, is_abstract=True, title=title)


def test_a_long_text_is_trimmed_and_counted_and_the_template_survives(backbone):
    prompts = encode(
        backbone, "{text}的意图是{label}", [Document("1", ("痛" * 2000,)), Document("2", ("痛",))]
    )
    assert spell(backbone, prompts[0]) == "[CLS]" + "痛" * 57 + "的意图是[MASK][SEP]"
    assert (prompts[0].slots.tolist(), prompts.cut.tolist()) == ([62], [True, False])


@pytest.mark.parametrize(
    "text", ["患者[MASK]三天", "a[SEP]b", "[UNK]是什么", "dose {1; 2}", "100%s", "{text}"]
)
def test_users_text_stays_text(backbone, text):
    prompt = encode(backbone, "{text}是{label}", [Document("1", (text,))])[0]
    assert not set(prompt.tokens[1:-2]) & set(backbone.special.values())
    assert spell(backbone, prompt) == f"[CLS]{text.lower().replace(' ', '')}是[MASK][SEP]"


def test_an_unknown_character_is_not_taken_for_the_slot(backbone):
    prompt = encode(backbone, "{text}{label}", [Document("1", ("头痛🤕怎么办",))], slot="unk")[0]
    assert spell(backbone, prompt) == "[CLS]头痛[UNK]怎么办[UNK][SEP]"
    assert prompt.slots.tolist() == [7]


@pytest.mark.parametrize(
    ("recipe", "first", "second"),
    [
        ("t1", "[MASK]:甲", "[MASK]:乙"),
        ("t2", "甲thissentencebelongstothe[MASK]section.", "乙thissentencebelongstothe[MASK]section."),
        ("t3", "题[MASK]:甲", "甲[MASK]:乙"),
        (
            "t4",
            'in题甲乙丙thesentence"甲"belongstothe[MASK]section.',
            'in题甲乙丙thesentence"乙"belongstothe[MASK]section.',
        ),
        ("t5", "<begin>[MASK]甲乙丙<end>", "<begin>甲[MASK]乙丙<end>"),
        ("finetune", "甲", "乙"),
    ],
)
def test_the_papers_templates(backbone, recipe, first, second):
    documents = [
        abstract("前", title="别"),
        abstract(),
        abstract("甲", "乙", "丙", title="题"),
        abstract("后"),
    ]
    prompts = encode(backbone, load_recipe(f"pubmed_rct_{recipe}").template, documents)
    assert [spell(backbone, prompts[index]) for index in (1, 2)] == [
        f"[CLS]{x}[SEP]" for x in (first, second)
    ]


def test_template_3_works_without_a_title(backbone):
    prompts = encode(backbone, "{previous} {label}: {text}", [abstract("前"), abstract("甲")])
    assert spell(backbone, prompts[1]) == "[CLS][MASK]:甲[SEP]"


def test_the_context_farthest_from_the_slot_is_cut(backbone):
    prompts = encode(backbone, "{before}{label}{text}{after}", [abstract("一二三四", "甲", "五六七八")], 8)
    assert [spell(backbone, prompts[index]) for index in range(3)] == [
        "[CLS][MASK]一二三四甲[SEP]",
        "[CLS]三四[MASK]甲五六[SEP]",
        "[CLS]甲[MASK]五六七八[SEP]",
    ]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.integers(0, 40), max_size=12), max_size=4),
    st.sampled_from(
        ["{label} {text} {...}", "{title}{before}{label}{text}{after}", "{abstract}{label}{text}"]
    ),
)
def test_every_sentence_follows_its_own_slot_within_the_length(backbone, lengths, template):
    marks = iter(
        "的一是在不了有和人这中大为上个国我以要他时来用们生到作地于出就分对成会可主发年动同工也能下过子说产种"
    )
    documents = [abstract(*(next(marks) + "痛" * n for n in sizes), title="题目") for sizes in lengths]
    sentences = [sentence for document in documents for sentence in document.segments]
    prompts, asked = encode(backbone, template, documents, 32), set()
    for prompt in map(prompts.__getitem__, range(len(prompts))):
        assert len(prompt.tokens) <= 32
        assert len(set(prompts.owner[prompt.segments])) == 1
        for slot, segment in zip(prompt.slots, prompt.segments, strict=True):
            assert prompt.tokens[slot] == backbone.special["mask"]
            assert backbone.tokenizer.id_to_token(prompt.tokens[slot + 1]) == sentences[segment][0]
            asked.add(segment)
    assert asked == set(range(len(sentences)))


def test_roberta_sees_a_filled_template_as_it_would_the_whole_string(checkpoint):
    backbone = load_backbone(checkpoint("roberta"))
    prompt = encode(backbone, "{text} It is {label} now", [Document("1", ("results differ",))])[0]
    before, after = (backbone.tokenizer.encode(text).ids for text in ("results differ It is", " now"))
    assert prompt.tokens[1:-1].tolist() == [*before, backbone.special["mask"], *after]


def test_roberta_sees_pretokenised_and_natural_sentences_alike(checkpoint):
    documents = [abstract("Pain fell ( p = 0.03 ) ."), abstract("Pain fell (p = 0.03).")]
    prompts = encode(load_backbone(checkpoint("roberta")), "{label} {text} {...}", documents)
    assert prompts[0].tokens.tolist() == prompts[1].tokens.tolist()


def test_a_template_that_leaves_no_room_is_refused(backbone):
    with pytest.raises(MedclsError, match="max_length=6"):
        encode(backbone, "{text}的意图是{label}", [], 6)
