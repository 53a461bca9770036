"""Padding that changes the output, as the replay showed."""

from gradwidget.analysis.learning.origins import called
from gradwidget.data.experiments import Dependence
from gradwidget.data.operations import is_a, plain_name
from gradwidget.data.trace import Op
from gradwidget.rules._base import Diagnoses, Diagnosis, Facts
from gradwidget.rules._learning import layer_line

_MASKS = {
    "multi_head_attention_forward": "Pass a mask that is True at the padding: `key_padding_mask` to attention itself, "
    "or `src_key_padding_mask`, and for a decoder `memory_key_padding_mask`, to a transformer.",
    "scaled_dot_product_attention": "Pass a mask that is False at the padding, as `attn_mask`.",
    "softmax": "Set the scores of the padding to `-inf` before the softmax.",
}


def is_in_a_library(facts: Facts, op: Op) -> bool:
    return op.place.module is not None and facts.trace.modules[op.place.module].from_library


def padding_changes_the_output(facts: Facts) -> Diagnoses:
    """A warning for attention, which has a mask for this. Other layers are often left to learn what padding is."""
    for found in facts.trace.experiments:
        if isinstance(found, Dependence) and found.name == "padding" and (entry := found.entry):
            if (fix := _MASKS.get(plain_name(entry.name))) and is_in_a_library(facts, entry):
                fix = "Give the model an `attention_mask` that is 0 at the padding."
            yield Diagnosis(
                title=f"Padding changes the output through {called(facts, entry)}",
                details="In a replay of a training step, other ids in place of the padding gave another output. So the "
                "answer for a sample depends on how far its batch is padded.",
                fix=fix
                or "Pack the batch with `nn.utils.rnn.pack_padded_sequence`." * is_a(entry.name, "recurrent")
                or "Leave the padded positions out of this operation, with a mask made from the ids.",
                site=layer_line(facts, entry.place),
                label="reads the padding",
                related=[(found.first_layer.place.site, "the padded ids go in here")],
                severity="warning" if fix else "note",
                symptom="The same sample gets another answer in another batch.",
            )
