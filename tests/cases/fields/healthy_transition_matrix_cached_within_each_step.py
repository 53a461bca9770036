"""A parametrized transition matrix is cached for one unroll at a time and reused by every tick of it."""
# expect: none

# %% setup
from torch.nn.utils import parametrize

class Columns(nn.Module):
    def forward(self, raw):
        return raw.softmax(0)

switching = nn.Linear(3, 3, bias=False)
parametrize.register_parametrization(switching, "weight", Columns())
market_share = torch.rand(7, 3).softmax(1)
# %% check
opt = torch.optim.Adam(switching.parameters(), lr=0.05)
for _ in range(8):
    share, path = market_share[0], []
    with parametrize.cached():
        for quarter in range(6):
            share = switching(share)
            path.append(share)
    loss = F.mse_loss(torch.stack(path), market_share[1:])
    opt.zero_grad()
    loss.backward()
    opt.step()
