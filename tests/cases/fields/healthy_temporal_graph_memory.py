"""Node memories are written back detached after each batch of events and read again by the next."""
# expect: none

# %% setup
class Memory(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("state", 0.1 * torch.randn(20, 6))
        self.cell, self.link = nn.GRUCell(9, 6), nn.Bilinear(6, 6, 1)

    def forward(self, src, dst, event):
        fresh = self.cell(torch.cat([self.state[dst], event], 1), self.state[src])
        score = self.link(fresh, self.state[dst])
        self.state[src] = fresh.detach()
        return score

tgn = Memory()
# %% check
opt = torch.optim.Adam(tgn.parameters(), lr=0.01)
for batch in range(12):
    src, dst, event = torch.randperm(20)[:6], torch.randint(20, (6,)), torch.randn(6, 3)
    loss = F.binary_cross_entropy_with_logits(tgn(src, dst, event), (event[:, :1] > 0).float())
    opt.zero_grad()
    loss.backward()
    opt.step()
