"""A dilated convolution stack predicts its training audio exactly and generates silence."""
# expect: target-leak

# %% setup
audio = (8 + 6 * torch.sin(torch.rand(64, 1) * 6 + torch.arange(33) / 2) + torch.randn(64, 33)).long().clamp(0, 15)
class Block(nn.Module):
    def __init__(self, dilation):
        super().__init__()
        self.pad, self.conv = dilation, nn.Conv1d(12, 12, 2, dilation=dilation, padding=dilation)  # <- cause
    def forward(self, x):
        return x + torch.tanh(self.conv(x)[:, :, self.pad:])  # <- cause
embed, blocks, out = nn.Embedding(16, 12), nn.Sequential(Block(1), Block(2), Block(4)), nn.Conv1d(12, 16, 1)
def predict(x):
    return out(blocks(embed(x).transpose(1, 2)))
# %% check
opt = torch.optim.Adam([*embed.parameters(), *blocks.parameters(), *out.parameters()], 1e-2)
for step in range(40):
    clip = audio[torch.randint(64, (8,))]
    loss = F.cross_entropy(predict(clip)[:, :, :-1], clip[:, 1:])
    opt.zero_grad(); loss.backward(); opt.step()
# %% fixed setup
audio = (8 + 6 * torch.sin(torch.rand(64, 1) * 6 + torch.arange(33) / 2) + torch.randn(64, 33)).long().clamp(0, 15)
class Block(nn.Module):
    def __init__(self, dilation):
        super().__init__()
        self.pad, self.conv = dilation, nn.Conv1d(12, 12, 2, dilation=dilation, padding=dilation)
    def forward(self, x):
        return x + torch.tanh(self.conv(x)[:, :, :-self.pad])
embed, blocks, out = nn.Embedding(16, 12), nn.Sequential(Block(1), Block(2), Block(4)), nn.Conv1d(12, 16, 1)
def predict(x):
    return out(blocks(embed(x).transpose(1, 2)))
# %% proof
other = clip.clone(); other[:, 9] = (other[:, 9] + 1) % 16
not torch.allclose(predict(clip)[..., 8], predict(other)[..., 8], atol=1e-5)
