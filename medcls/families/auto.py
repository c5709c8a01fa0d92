"""A prompt and a probe on the same frozen layers. `fitting` trains both, and weighs them."""

from dataclasses import replace
from typing import Any

from medcls.families import prompt
from medcls.inference import Model
from medcls.prompts.verbalizer import Verbalizer
from medcls.training.plan import Plan

# With fewer abstracts, the joint template has too few examples, and the probe knows the context better.
FEWEST_FOR_JOINT, BY_SENTENCE = 300, "{label} {text}"


def defaults(plan: Plan) -> dict[str, Any]:
    recipe, by_sentence = plan.recipe, {}
    few = plan.target.abstracts and len(plan.splits.train) < FEWEST_FOR_JOINT
    if few and not (recipe.template or recipe.train.drop_sentences):
        plan = plan.with_settings(template=BY_SENTENCE)
        by_sentence = {"template": BY_SENTENCE, "transitions": 1.0}
    assert plan.backbone  # a bad label word is refused now, and not once the probe has been saved
    Verbalizer.build(
        plan.target.labels, recipe.label_words, plan.backbone.tokenizer, plan.backbone.special["unk"]
    )
    chosen = prompt.defaults(plan, half_frozen=True)
    # The two always share the embeddings, even where `train.freeze=null` asks for every layer to train.
    return {"train.freeze": 0} | chosen | by_sentence


def joined(tuned: Model, probe: Model, weights: tuple[float, float]) -> Model:
    """One network for both, which runs their frozen layers once."""
    network: Any = tuned.scorer
    network.join(probe.scorer)
    changes = {"kind": "auto", "network": network.describe(), "blend": weights}
    return Model(tuned.manifest.model_copy(update=changes), network)


FAMILY = replace(prompt.FAMILY, name="head=auto", defaults=defaults, has_probe=True)
