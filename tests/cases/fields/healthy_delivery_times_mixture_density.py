"""A mixture density network is trained by likelihood and sampled afterwards."""
# expect: none

# %% setup
import torch.distributions as D
net, x = nn.Sequential(nn.Linear(2, 10), nn.Tanh(), nn.Linear(10, 6)), torch.randn(40, 2)
minutes = x[:, 0] + 2 * torch.randint(2, (40,))

def predict(x):
    w, mu, s = net(x).chunk(3, 1)
    return D.MixtureSameFamily(D.Categorical(logits=w), D.Normal(mu, F.softplus(s) + 0.01))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=0.02)
for epoch in range(12):
    opt.zero_grad()
    (-predict(x).log_prob(minutes).mean()).backward()
    opt.step()
print(predict(x[:3]).sample().numpy())
