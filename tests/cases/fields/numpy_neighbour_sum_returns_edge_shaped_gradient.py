"""A neighbour sum written with NumPy works forwards; backward reports a gradient of the wrong shape."""
# expect: wrong-custom-backward
# raises: invalid gradient

# %% setup
import numpy as np

class NeighbourSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx, h, edges):
        ctx.edges = edges
        out = np.zeros(h.shape, dtype=np.float32)
        np.add.at(out, edges[1].numpy(), h.detach().numpy()[edges[0].numpy()])
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx, g):  # <- cause
        src, dst = ctx.edges
        return g[dst], None  # <- cause

sensors, roads, speed = torch.randn(10, 4), torch.randint(10, (2, 26)), torch.randn(10, 1)
encode, decode = nn.Linear(4, 6), nn.Linear(6, 1)
# %% fixed setup
import numpy as np

class NeighbourSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx, h, edges):
        ctx.edges = edges
        out = np.zeros(h.shape, dtype=np.float32)
        np.add.at(out, edges[1].numpy(), h.detach().numpy()[edges[0].numpy()])
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx, g):
        src, dst = ctx.edges
        return torch.zeros_like(g).index_add(0, src, g[dst]), None

sensors, roads, speed = torch.randn(10, 4), torch.randint(10, (2, 26)), torch.randn(10, 1)
encode, decode = nn.Linear(4, 6), nn.Linear(6, 1)
# %% check
opt = torch.optim.Adam([*encode.parameters(), *decode.parameters()], lr=0.01)
for epoch in range(5):
    pooled = NeighbourSum.apply(encode(sensors).tanh(), roads)  # <- cause
    loss = F.mse_loss(decode(pooled), speed)
    opt.zero_grad()
    loss.backward()
    opt.step()
