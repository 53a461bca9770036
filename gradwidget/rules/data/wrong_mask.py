from gradwidget.rules._base import Rule, Stage
from gradwidget.rules.data._padding import padding_changes_the_output

RULE = Rule(
    code="wrong-mask",
    group="data",
    stage=Stage.DATA,
    check=padding_changes_the_output,
    summary="Positions count that should not, such as padding.",
    why="Padding only fills a batch up to one length. A layer that is not told of it reads it as part of the text.",
    rule_of_thumb="Pad a sample further. Its output must stay the same.",
    example="""
        ids, embed = torch.tensor([[1, 2, 3, 4], [5, 6, 0, 0]]), nn.Embedding(7, 8)
        layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
      - hidden = layer(embed(ids))
      + hidden = layer(embed(ids), src_key_padding_mask=ids == 0)
        nn.functional.cross_entropy(hidden[:, 0], torch.tensor([0, 1])).backward()
    """,
)
